package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

// Serve answers HTTPS on a free port of the loopback address, with a certificate from the CA for whichever name a client asks for.
func (h *Host) Serve(ctx context.Context, handler http.Handler) (port int, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := h.CA.Server(cmp.Or(hello.ServerName, "localhost"))
		if err != nil {
			return nil, err
		}
		certificate, err := pair.TLS()
		return &certificate, err
	}}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(tls.NewListener(listener, config)) }() // It ends with the process.
	return listener.Addr().(*net.TCPAddr).Port, nil
}

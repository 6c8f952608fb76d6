package connection

import "net/http"

// Route makes a transport to another server of the cluster choose its proxy as requests to the API server do.
func (c *Connection) Route(transport *http.Transport) {
	transport.Proxy, transport.OnProxyConnectResponse = c.Config.Proxy, checkTunnel
}

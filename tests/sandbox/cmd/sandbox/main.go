// Command sandbox starts and stops a Kubernetes control plane with simulated KubeVirt and CDI.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

const usage = `usage: sandbox up|down|restart-apiserver [--dir DIR]

  up                 start in the background and write DIR/kubeconfig
  down               stop, and remove everything but the logs
  restart-apiserver  kill the API server and start it again on the same port

DIR defaults to .sandbox. SANDBOX_CRDS=dir[:dir] loads other CRDs.`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	commands := map[string]func(folder) error{
		"up":                locked(up),
		"down":              locked(down),
		"restart-apiserver": locked(restartAPIServer),
		"serve":             serve,
	}
	flags := flag.NewFlagSet("sandbox", flag.ExitOnError)
	flags.Usage = func() { fmt.Fprintln(os.Stderr, usage) }
	dir := flags.String("dir", ".sandbox", "")
	// The flag may stand on either side of the command. Parse exits on an error.
	_ = flags.Parse(args)
	command := commands[flags.Arg(0)]
	if command == nil {
		return errors.New(usage)
	}
	_ = flags.Parse(flags.Args()[1:])
	if flags.NArg() > 0 {
		return errors.New(usage)
	}
	path, err := resolve(*dir)
	if err != nil {
		return err
	}
	return command(folder(path))
}

// resolve creates the folder and returns its one true path, by which its processes are known.
func resolve(dir string) (string, error) {
	path, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Join(path, "logs"), 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

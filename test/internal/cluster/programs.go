package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Kind is a server program.
type Kind string

// The kinds of server.
const (
	ZKPeer   Kind = "zkpeer"
	Apache39 Kind = "apache-3.9"
	Apache38 Kind = "apache-3.8"
)

// Command returns zkpeer, or hack/apache-zk for this version, with the given arguments.
// The first call for a kind builds or installs it. ZKPEER in the environment names a zkpeer to use instead.
func (k Kind) Command(args ...string) (*exec.Cmd, error) {
	prepare, ok := programs[k]
	if !ok {
		return nil, fmt.Errorf("%q is not a kind of server", k)
	}
	program, err := prepare()
	if err != nil {
		return nil, err
	}
	return k.command(program, args...), nil
}

func (k Kind) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	if version, ok := strings.CutPrefix(string(k), "apache-"); ok {
		cmd.Env = append(cmd.Environ(), "ZK_VERSION="+version)
	}
	return cmd
}

var programs = map[Kind]func() (string, error){
	Apache39: sync.OnceValues(Apache39.install),
	Apache38: sync.OnceValues(Apache38.install),
	ZKPeer: sync.OnceValues(func() (string, error) {
		if program := os.Getenv("ZKPEER"); program != "" {
			return program, nil
		}
		return Build("cmd/zkpeer")
	}),
}

func (k Kind) install() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	script := filepath.Join(root, "hack", "apache-zk")
	return script, run(k.command(script, "install"))
}

// Build compiles the main package in a directory of the repository into bin/test, and returns the program's path.
func Build(dir string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	program := filepath.Join(root, "bin", "test", filepath.Base(dir))
	return program, run(exec.Command("go", "build", "-C", root, "-o", program, "./"+dir))
}

// Root returns the top of the repository.
func Root() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/zkensemble/zkensemble").Output()
	if err != nil {
		return "", fmt.Errorf("find the repository from the working directory: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, out)
	}
	return nil
}

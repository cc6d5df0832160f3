package cluster

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/zkensemble/zkensemble/peer/quorum"
)

// A Member is one server's ports and directories, and the process, if any, that uses them.
// Its methods may be called from several goroutines.
type Member struct {
	Server    quorum.Member
	AdminPort int
	Dir       string

	opts *Options

	mu      sync.Mutex
	kind    Kind
	process *Process
	paused  bool
	logFrom int // Where the latest process's output starts.
}

func (m *Member) String() string { return fmt.Sprintf("member %d (%s)", m.Server.ID, m.Kind()) }

// Addr returns the address for clients.
func (m *Member) Addr() string { return m.Server.ClientAddr() }

// AdminURL returns the root of the member's HTTP server. Apache has one only with admin.enableServer=true.
func (m *Member) AdminURL() string {
	return "http://" + net.JoinHostPort(Loopback, strconv.Itoa(m.AdminPort))
}

// ConfigFile returns the path of zoo.cfg.
func (m *Member) ConfigFile() string { return filepath.Join(m.Dir, "zoo.cfg") }

// DataDir returns the directory with myid and the snapshots.
func (m *Member) DataDir() string { return filepath.Join(m.Dir, "data") }

// DataLogDir returns the directory with the transaction log.
func (m *Member) DataLogDir() string {
	if m.opts.SeparateLogDir {
		return filepath.Join(m.Dir, "datalog")
	}
	return m.DataDir()
}

// LogFile returns the file that collects the output of all the member's processes.
func (m *Member) LogFile() string { return filepath.Join(m.Dir, "output.log") }

// Log returns what the latest process has printed.
func (m *Member) Log() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, _ := os.ReadFile(m.LogFile()) // Missing until the first start.
	return string(data[min(m.logFrom, len(data)):])
}

// Kind returns what the member runs, or last ran.
func (m *Member) Kind() Kind {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.kind
}

func (m *Member) current() *Process {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.process
}

// Running reports whether the member has a live process, paused or not.
func (m *Member) Running() bool {
	p := m.current()
	return p != nil && !p.Exited()
}

// Paused reports whether the process is stopped by [Member.Pause].
func (m *Member) Paused() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.paused
}

// PID returns the id of the server's own process, or zero if there is none.
func (m *Member) PID() int {
	if p := m.current(); p != nil {
		return p.cmd.Process.Pid
	}
	return 0
}

// Crashed returns an error if the process has exited without being stopped or killed.
func (m *Member) Crashed() error {
	if p := m.current(); p != nil && p.Exited() {
		return fmt.Errorf("%v ended by itself (%v):\n%s", m, p.cmd.ProcessState, tail(m.Log(), 20))
	}
	return nil
}

// Start runs the same kind of server as last time.
func (m *Member) Start() error { return m.StartAs(m.Kind()) }

// StartAs runs a server of the given kind on the member's files.
func (m *Member) StartAs(kind Kind) error {
	if m.Running() {
		return fmt.Errorf("%v is running already", m)
	}
	cmd, err := kind.Command("serve", m.ConfigFile())
	if err != nil {
		return err
	}
	env := slices.Concat(cmd.Environ(), m.opts.Env)
	args := slices.Concat(m.opts.Wrapper, cmd.Args)
	cmd = exec.Command(args[0], args[1:]...)
	cmd.Env = slices.Concat(env, []string{"JVMFLAGS=" + jvmFlags(env, m.opts.Settings)})
	log, err := os.OpenFile(m.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	fmt.Fprintf(log, "---- starting %s\n", kind)
	info, err := log.Stat()
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = log, log

	m.mu.Lock()
	defer m.mu.Unlock()
	m.kind, m.logFrom = kind, int(info.Size())
	m.process, err = StartProcess(cmd)
	return err
}

// jvmFlags adds to JVMFLAGS the settings that Apache ignores in zoo.cfg.
func jvmFlags(env []string, settings Settings) string {
	var flags []string
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "JVMFLAGS="); ok {
			flags = []string{value}
		}
	}
	for key, value := range settings {
		if first, _, _ := strings.Cut(key, "."); first == "jute" || first == "readonlymode" || first == "znode" {
			flags = append(flags, "-D"+key+"="+value)
		}
	}
	return strings.Join(flags, " ")
}

// release hands the process, if any, to a caller that is about to end it.
func (m *Member) release() *Process {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.process
	m.process, m.paused = nil, false
	return p
}

// Stop sends SIGTERM and waits for the process to end. A zkpeer must exit with status 0.
func (m *Member) Stop() error {
	p := m.release()
	if p == nil {
		return nil
	}
	err := p.Stop()
	if m.Kind() != ZKPeer && p.cmd.ProcessState.ExitCode() == 128+int(syscall.SIGTERM) {
		return nil
	} else if err != nil {
		return fmt.Errorf("stop %v: %w", m, err)
	}
	return nil
}

// Kill sends SIGKILL and waits for the process to end.
func (m *Member) Kill() {
	if p := m.release(); p != nil {
		p.Kill()
	}
}

// Pause sends SIGSTOP: the member's connections stay open, and it says nothing.
// It returns once every thread has stopped, which on a busy machine is well after the signal.
func (m *Member) Pause() error {
	if err := m.setPaused(true, syscall.SIGSTOP); err != nil {
		return err
	}
	for deadline := time.Now().Add(stopTimeout); !hasStopped(m.PID()); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%v runs on after SIGSTOP", m)
		}
	}
	return nil
}

// hasStopped reports whether no thread of a process can run. Where there is no /proc, it takes that for granted.
func hasStopped(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid)) // The pattern is valid.
	return !slices.ContainsFunc(threads, func(file string) bool {
		status, _ := os.ReadFile(file) // The thread may have ended.
		state := Fields(string(status), ":")["State"]
		return state != "" && strings.ContainsAny(state[:1], "RSD")
	})
}

// Resume sends SIGCONT.
func (m *Member) Resume() error { return m.setPaused(false, syscall.SIGCONT) }

func (m *Member) setPaused(paused bool, signal syscall.Signal) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.process == nil {
		return fmt.Errorf("member %d is not running", m.Server.ID)
	}
	m.paused = paused
	return m.process.cmd.Process.Signal(signal)
}

// Wipe leaves a stopped member with nothing but its myid.
func (m *Member) Wipe() error {
	if err := errors.Join(os.RemoveAll(m.DataDir()), os.RemoveAll(m.DataLogDir())); err != nil {
		return err
	}
	if err := os.MkdirAll(m.DataDir(), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(m.DataDir(), "myid"), fmt.Appendln(nil, m.Server.ID), 0o644)
}

func tail(text string, lines int) string {
	all := strings.SplitAfter(text, "\n")
	return strings.Join(all[max(0, len(all)-lines):], "")
}

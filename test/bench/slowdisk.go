package main

import (
	"fmt"
	"os/exec"
	"time"
)

const syncDelay = 2 * time.Millisecond

// slowDiskWrapper returns a command under which each sync takes syncDelay longer, whatever the program's language.
// A seccomp filter lets all other calls pass at full speed. strace trusts that filter for a thread only once it has fired
// there, so it also traces a call that each new thread makes: set_robust_list in Java, and sigaltstack in Go.
func slowDiskWrapper() ([]string, error) {
	strace, err := exec.LookPath("strace")
	if err != nil {
		return nil, fmt.Errorf("the slow disk needs strace: %w", err)
	}
	return []string{
		strace, "--daemonize", "--follow-forks", "--seccomp-bpf", "--output=/dev/null", "--signal=none",
		"--trace=fsync,fdatasync,set_robust_list,sigaltstack",
		fmt.Sprintf("--inject=fsync,fdatasync:delay_exit=%dus", syncDelay.Microseconds()),
	}, nil
}

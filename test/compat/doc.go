// Package compat tests zkpeer against programs that we did not write: Apache's server, its clients, and others' clients.
//
// Run it with `make test-compat`. With `-args -server=apache-3.9`, Apache takes zkpeer's place, which checks the tests
// themselves; with -artifacts, each member's files and output are kept.
package compat

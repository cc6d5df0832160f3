// Package sim runs whole ensembles and their clients on one goroutine, with a fake clock, network and disk.
//
// The members are the shipped replica and store, and all that they send is in its wire form. Only the shell is a model:
// the engine, the transport and the client port. [Run] draws an ensemble and its faults from a seed, and [Script] stages
// one story. Both check every promise all along, and stop at the first that is broken.
//
// # Commands
//
// Scripts and random runs are made of the same commands, which a trace shows after "===". Members are numbers, and
// clients are capital letters. Most commands take several members.
//
//	start 1, stop 1, kill 1       start the process; SIGTERM; SIGKILL
//	pause 1, resume 1             SIGSTOP; SIGCONT
//	crash 1                       cut the power, which loses any part of what was not synced
//	power-fails 1 N               crash before the Nth change to the file system from now
//	write-fails 1 N, defuse 1     fail that one change; call either off
//	stall 1, unstall 1            stop and start the disk
//	wipe 1, flip 1                crash, and then lose the disk or flip one bit of it
//	damage 1 log., lose 1 log.    corrupt or remove the files whose names start so
//	set-aside 1                   move damaged files away
//	isolate 1 2, heal             part these members from the others; end every fault of the network
//	cut 1>2 1-3, mend 1>2         drop what goes one way, or both; deliver it after all
//	cut-votes 1>2                 cut their election connection alone
//	unlink 1                      end its link to its leader, which is not told
//	reset 1>2                     end, at 2, its connections with 1
//	lag 1 50ms, clock 1 -1h       delay a host's bytes; move its wall clock
//	handoff, handoff 2            ask the leader to hand off
//	reconfig 1 2 3:observer       ask it for this membership
//	snapshot 1                    ask for a snapshot
//	pose 1                        have learners take it for an Apache server when it leads
//	when 2 gets DIFF crash 2      wait for a packet, and then do the rest of the line
//	before 2 gets DIFF crash 2    likewise, before the member has seen the packet
//
// Only a script directs its clients, lets time pass, and chooses its ensemble:
//
//	members 1 2 3                 start these as a new ensemble
//	with window=100               before that, change a setting: window, epochLength, maxBuffer or reconfigurable
//	wait 2s
//	A connects 1                  leave any connection without a word, and dial member 1
//	B impersonates A 1            dial it with A's session and a wrong password
//	A create /a, A set /a x       and delete, get, watch, check, protect (a setACL to read only), sync, ping and close
//	A multi create /a, set /b x   any of create, set, delete and check, as one transaction
//	A subscribe /a                set a persistent watch; with "and below" after the path, a recursive one
//
// A node is created ephemeral if its path has "/e" in it, and sequential if that ends in "-".
package sim

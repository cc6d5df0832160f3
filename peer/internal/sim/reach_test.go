package sim_test

// mustReach lists the faults and paths that so many seeds must have met, so that none goes dead unnoticed.
var mustReach = map[uint64][]string{
	usualSeeds: {
		"ensemble: voters 1", "ensemble: voters 2", "ensemble: voters 3", "ensemble: voters 4", "ensemble: voters 5",
		"ensemble: voters 6", "ensemble: voters 7", "ensemble: observer", "ensemble: groups and weights",

		"command: crash", "command: kill", "command: stop", "command: pause", "command: clock", "command: pose",
		"command: isolate", "command: cut", "command: reset", "command: lag", "command: cut-votes", "command: unlink",
		"command: stall", "command: wipe", "command: flip", "damage: refused and set aside",
		"disk: failed write", "disk: failed sync", "disk: power cut before write", "disk: power cut before sync",

		"unnoticed: handoff", "unnoticed: stop", "unnoticed: kill", "unnoticed: crash", "unnoticed: pause",
		"unnoticed: isolate", "unnoticed: deafen", "unnoticed: mute",

		"sync: DIFF", "sync: TRUNC", "sync: SNAP", "sync: SNAP of a history that is not yet committed",
		"hand-offs", "reconfigs", "snapshots", "resumes", "expiries", "watch events", "linearized calls",
		"multis: ok", "multis: no node", "multis: node exists", "multis: bad version", "multis: not empty",
		"sequential nodes", "watch events: persistent",

		"hold: a write went to the next leader",
		"hold: a write was answered from the last leader's history",
		"hold: waited for the horizon under the same leader",
		"hold: its client moved away",
		"hold: a persistent watch heard on after an election",
		"connection closed: the session has moved to another connection",
		"connection closed: there has been no leader for a sixth of the session's timeout",
		"connection closed: the member cannot tell what the client missed during the election",
		"connection closed: the member needed a snapshot, which does not say what the client has missed",

		"role ended: the election's result lost its support",
		"role ended: the epoch has run out of zxids",
		"role ended: the leader lost its quorum",
		"role ended: a reconfig changed this member's role",
	},
	50_000: {
		"disk: failed create", "disk: failed rename", "disk: failed remove", "disk: failed truncate", "disk: failed syncdir",
		"disk: power cut before create", "disk: power cut before rename", "disk: power cut before remove",
		"disk: power cut before truncate", "disk: power cut before syncdir",
		"recovery: a torn write", "recovery: a flipped bit", "recovery: an older snapshot",
		"unnoticed: flap", "resumes refused",

		"role ended: a reconfig took the leader's vote",
		"role ended: a reconfig came before the membership that it changes",
		"role ended: member N is ahead, at epoch N and zxid N",
		"role ended: the quorum needs a member that had accepted the epoch before",
		"role ended: the leader's disk has stalled",
	},
}

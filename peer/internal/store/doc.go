// Package store keeps a member's log, snapshots and epochs in Apache ZooKeeper's formats.
// It starts no goroutine and reads no clock.
//
// # Files
//
//	dataLogDir/version-2/log.ZXID          transactions from ZXID on
//	dataDir/version-2/snapshot.ZXID[.gz|.snappy]
//	dataDir/version-2/acceptedEpoch, currentEpoch
//
// Apache ignores the files that are our own:
//
//	dataDir/zkpeer.identity                the ensemble and member that the volume belongs to; also in dataLogDir
//	dataDir/zkpeer.damaged-N/              what [SetAside] moved; also in dataLogDir
//	dataDir/version-2/zkpeer.floor         a zxid that the history is known to reach, so that a missing log is noticed
//	dataDir/version-2/zkpeer.empty         the history here is a first sync that has not finished, and does not count
//	dataDir/version-2/zkpeer.install.ZXID  a snapshot that replaces every other snapshot and log
//	dataDir/version-2/zkpeer.cut.ZXID      whatever the logs hold above ZXID is void
//	dataDir/version-2/zkpeer.unreadable.*  a snapshot that an older one and the logs have stood in for
//	zkpeer.*.tmp                           a file that is being written
//
// An install or a cut takes effect at once when its file appears, and [Open] finishes one that was interrupted.
//
// # The log
//
//	header  "ZKLG" | 2 int32 | dbid int64
//	record  Adler-32 of txn int64 | length int32 | txn | 'B'
//	end     12 zero bytes
//	seal    start int64 | end int64 | CRC-32C of the batch | CRC-32C of the seal
//
// Apache writes a dbid of zero and never reads it. Ours is one more than the zxid before the file's first, which chains
// the files together even where the epoch changes.
//
// A batch is what one sync makes durable. Its seal fills the last bytes of a sector, past the point where Apache stops
// reading, and the next batch overwrites it. Seals tell a power cut from damage, given that a disk writes each sector
// whole or not at all:
//
//   - A bad record before a seal's start had been synced: damage.
//   - A batch that is one bit from its seal's checksum is repaired. That could be either, since a lost sector may
//     have held a single set bit.
//   - A bad record that overlaps a sector which is still as it was before the batch is a torn tail.
//   - Anything else is damage.
//
// Apache's own logs have no seals. Their tail is torn only if the writing simply stopped, and nothing follows.
package store

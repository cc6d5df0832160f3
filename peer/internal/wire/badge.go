package wire

import "github.com/zkensemble/zkensemble/peer/quorum"

const badgeMagic int32 = 0x7a6b7031 // "zkp1"

// Badge tells one zkpeer who another is. It travels after the end of Apache's records, where Apache ignores it.
type Badge struct {
	// Native is false if there was no badge: the sender is Apache.
	Native bool
	ID     quorum.ServerID
	// Ensemble is empty if the sender has not been told which it belongs to.
	Ensemble string
}

// Foreign reports whether the sender is known to belong to another ensemble than the given one.
func (b Badge) Foreign(ensemble string) bool {
	return b.Ensemble != "" && ensemble != "" && b.Ensemble != ensemble
}

func (b Badge) append(dst []byte) []byte {
	if !b.Native {
		return dst
	}
	return AppendString(AppendInt64(AppendInt32(dst, badgeMagic), b.ID), b.Ensemble)
}

func (d *Decoder) badge() Badge {
	if !d.extended() {
		return Badge{}
	}
	return Badge{Native: true, ID: quorum.ServerID(d.Int64()), Ensemble: d.Text()}
}

// extended reports whether fields of our own follow.
func (d *Decoder) extended() bool { return len(d.rest) >= 4 && d.Int32() == badgeMagic }

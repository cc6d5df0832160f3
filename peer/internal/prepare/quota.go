package prepare

import (
	"maps"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// charge is what one change adds to the use of a quota.
type charge struct {
	root  string
	usage tree.Usage
	zxid  wire.Zxid
}

// pendingCharges keeps pipelined writes from slipping past a hard limit together.
// A change to the limits themselves counts once it has been applied.
type pendingCharges struct {
	// tentative are those of the request in hand. As in Apache, the operations of a multi are each judged
	// without the others.
	tentative []charge
	confirmed queue[charge]
	promised  map[string]tree.Usage
}

func (p *pendingCharges) cancel() { p.tentative = p.tentative[:0] }

func (p *pendingCharges) confirm(zxid wire.Zxid) {
	for _, c := range p.tentative {
		c.zxid = zxid
		p.confirmed.push(c)
		p.add(c.root, c.usage)
	}
	p.cancel()
}

func (p *pendingCharges) release(zxid wire.Zxid) {
	for p.confirmed.len() > 0 && p.confirmed.oldest().zxid <= zxid {
		c := p.confirmed.oldest()
		p.add(c.root, tree.Usage{Count: -c.usage.Count, Bytes: -c.usage.Bytes})
		p.confirmed.dropOldest()
	}
}

func (p *pendingCharges) add(root string, u tree.Usage) {
	if p.promised == nil {
		p.promised = map[string]tree.Usage{}
	}
	if p.promised[root] = p.promised[root].Plus(u); p.promised[root] == (tree.Usage{}) {
		delete(p.promised, root)
	}
}

func (p *Preparer) enforcedQuota(path []byte) *tree.Quota {
	if !p.options.EnforceQuota {
		return nil
	}
	return p.tree.QuotaOn(path)
}

// exceedsQuota reports whether a hard limit refuses the change.
func (p *Preparer) exceedsQuota(path []byte, change tree.Usage) bool {
	q := p.enforcedQuota(path)
	if q == nil {
		return false
	}
	breach, exceeds := p.tree.Exceeds(q, p.charges.promised[q.Root], change)
	if exceeds {
		p.breaches[q.Root] = breach
	}
	return breach.Hard
}

// TakeBreaches returns the latest breach, soft or hard, of each quota since the last call.
func (p *Preparer) TakeBreaches() (all []tree.Breach) {
	for _, root := range slices.Sorted(maps.Keys(p.breaches)) {
		all = append(all, p.breaches[root])
	}
	clear(p.breaches)
	return all
}

func (p *Preparer) charge(path []byte, change tree.Usage) {
	if q := p.enforcedQuota(path); q != nil {
		p.charges.tentative = append(p.charges.tentative, charge{root: q.Root, usage: change})
	}
}

package tree

import (
	"bytes"
	"strconv"
)

// The quota on /p is two ordinary nodes under /zookeeper/quota/p. Clients write the limits; each member keeps
// the stats up to date, with no transaction, version or event.
const (
	limitsName = "zookeeper_limits"
	statsName  = "zookeeper_stats"
)

// Usage is an amount of what quotas limit.
type Usage struct{ Count, Bytes int64 }

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage { return Usage{u.Count + v.Count, u.Bytes + v.Bytes} }

// Quota is the quota on one subtree.
type Quota struct {
	// Root is the path of the subtree.
	Root          string
	limits, stats []byte
}

type quotas struct {
	byRoot map[string]*Quota
	// longest is at least the length of every root, which spares deep paths a lookup for each ancestor.
	longest int
}

// QuotaOn returns the nearest quota that encloses path, or nil.
func (t *Tree) QuotaOn(path []byte) *Quota {
	if len(t.quotas.byRoot) == 0 {
		return nil
	}
	for ; len(path) > 0; path, _, _ = Split(path) {
		if len(path) <= t.quotas.longest {
			if q := t.quotas.byRoot[string(path)]; q != nil {
				return q
			}
		}
	}
	return nil
}

// A Breach is a write that goes past a quota.
type Breach struct {
	Root string
	// Total is the usage with the write.
	Total Usage
	// Hard means that the write must be refused.
	Hard bool
}

// Exceeds reports whether change, on top of what is used and what is promised, would break a limit of q.
func (t *Tree) Exceeds(q *Quota, promised, change Usage) (Breach, bool) {
	limits, hasLimits := t.Get(q.limits)
	stats, hasStats := t.Get(q.stats)
	if !hasLimits || !hasStats {
		return Breach{}, false
	}
	total := parseUsage(stats.Data()).Plus(promised).Plus(change)
	over := func(countKey, bytesKey string) bool {
		maxCount, maxBytes := quotaField(limits.Data(), countKey), quotaField(limits.Data(), bytesKey)
		return change.Count != 0 && maxCount >= 0 && total.Count > maxCount ||
			change.Bytes != 0 && maxBytes >= 0 && total.Bytes > maxBytes
	}
	hard := over("countHardLimit", "byteHardLimit")
	return Breach{Root: q.Root, Total: total, Hard: hard}, hard || over("count", "bytes")
}

func parseUsage(text []byte) Usage {
	return Usage{Count: quotaField(text, "count"), Bytes: quotaField(text, "bytes")}
}

// quotaField reads a number from text like "count=5,bytes=-1=;byteHardLimit=9". Missing or unreadable is -1.
func quotaField(text []byte, key string) int64 {
	for pair := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		if name, value, _ := bytes.Cut(pair, []byte("=")); string(name) == key {
			if n, err := strconv.ParseInt(string(bytes.TrimRight(value, "=")), 10, 64); err == nil {
				return n
			}
		}
	}
	return -1
}

func (t *Tree) writeUsage(stats nodeID, u Usage) {
	text := strconv.AppendInt(append(make([]byte, 0, 64), "count="...), u.Count, 10)
	text = strconv.AppendInt(append(text, ",bytes="...), u.Bytes, 10)
	t.replaceData(stats, t.nodes.edit(t.sharing, stats), text)
}

// charge adds a change at path to the stats of its quota.
func (t *Tree) charge(path []byte, change Usage) {
	if q := t.QuotaOn(path); q != nil {
		if stats, ok := t.Get(q.stats); ok {
			t.writeUsage(stats.id, parseUsage(stats.Data()).Plus(change))
		}
	}
}

func (t *Tree) usageOf(top nodeID) (u Usage) {
	for n := range t.subtree(top) {
		u = u.Plus(Usage{Count: 1, Bytes: int64(max(n.dataLen, 0))})
	}
	return u
}

// splitQuotaPath takes /zookeeper/quota/p/name apart into /p and name. For any other path, name is nil.
func splitQuotaPath(path []byte) (root, name []byte) {
	if !bytes.HasPrefix(path, []byte(quotaPath+"/")) {
		return nil, nil
	}
	if root, name, _ = Split(path[len(quotaPath):]); len(root) == 0 {
		return nil, nil
	}
	return root, name
}

func (t *Tree) quotaNodeCreated(path []byte) {
	switch root, name := splitQuotaPath(path); string(name) {
	case limitsName:
		t.addQuota(string(root))
	case statsName:
		t.recount(root, path)
	}
}

func (t *Tree) quotaNodeDeleted(path []byte) {
	if root, name := splitQuotaPath(path); string(name) == limitsName {
		delete(t.quotas.byRoot, string(root))
	}
}

func (t *Tree) addQuota(root string) *Quota {
	if t.quotas.byRoot == nil {
		t.quotas.byRoot = map[string]*Quota{}
	}
	dir := quotaPath + root + "/"
	q := &Quota{Root: root, limits: []byte(dir + limitsName), stats: []byte(dir + statsName)}
	t.quotas.byRoot[root], t.quotas.longest = q, max(t.quotas.longest, len(root))
	return q
}

func (t *Tree) recount(root, statsPath []byte) {
	var u Usage
	if top := t.find(root); top != 0 {
		u = t.usageOf(top)
	}
	if stats := t.find(statsPath); stats != 0 {
		t.writeUsage(stats, u)
	}
}

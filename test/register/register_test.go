package register

import (
	"testing"
	"time"
)

func TestOnlyHistoriesThatOneServerCouldGiveAreLinearizable(t *testing.T) {
	create := Call{Kind: Create, Data: "a", Outcome: OK}
	set := func(version int32, o Outcome) Call { return Call{Kind: Set, Data: "b", Version: version, Outcome: o} }
	get := func(data string, version int32) Call {
		return Call{Kind: Get, Data: data, Version: version, Outcome: OK}
	}
	for name, c := range map[string]struct {
		inTurn []Call
		want   bool
	}{
		"a read of the last write":         {[]Call{create, set(0, OK), get("b", 1)}, true},
		"a stale read":                     {[]Call{create, set(0, OK), get("a", 0)}, false},
		"a lost create":                    {[]Call{create, {Kind: Get, Outcome: NoNode}}, false},
		"a write applied twice":            {[]Call{create, set(AnyVersion, OK), get("b", 2)}, false},
		"two winners of one version":       {[]Call{create, set(0, OK), set(0, OK)}, false},
		"one winner of one version":        {[]Call{create, set(0, OK), set(0, BadVersion)}, true},
		"a create after a delete":          {[]Call{create, {Kind: Delete, Outcome: OK}, create}, true},
		"an unknown write that never came": {[]Call{create, set(0, Unknown), get("a", 0)}, true},
		"an unknown write that came late":  {[]Call{create, set(0, Unknown), get("a", 0), get("b", 1)}, true},
		"an unknown write that went again": {[]Call{create, set(0, Unknown), get("b", 1), get("a", 0)}, false},
	} {
		for i := range c.inTurn {
			c.inTurn[i].Called, c.inTurn[i].Returned = time.Duration(2*i), time.Duration(2*i+1)
		}
		if got := Linearizable(c.inTurn); got != c.want {
			t.Errorf("%s: linearizable is %v, want %v", name, got, c.want)
		}
	}
}

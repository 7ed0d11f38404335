package lock

import (
	"cmp"
	"fmt"
	"slices"

	"mcppol.dev/mcppol/schemas"
)

// Bundles stands for the pins of bundles where a server's name is asked for.
const Bundles = ""

// DigestOf tells a server's entry from any that approves something else. It is "" if there is none.
func (l *Lock) DigestOf(server string) string {
	switch {
	case l == nil || server == Bundles && len(l.Bundles) == 0:
		return ""
	case server == Bundles:
		return digest(fmt.Append(nil, l.Bundles))
	case l.Servers[server] == nil:
		return ""
	}
	return l.Servers[server].evidence.SHA256
}

// Blend returns a lock that has each server as the second has it if takesSecond says so, and otherwise as the first has it.
// Either may be nil. A damaged one gives nothing, and is the result if the other is no better.
func Blend(first, second *Lock, takesSecond func(server string) bool) *Lock {
	if first != nil && first.err == nil && second != nil && second.err != nil {
		return first
	}
	if second == nil && (first == nil || first.err != nil) || second != nil && second.err != nil {
		return cmp.Or(second, first)
	}
	first, second = cmp.Or(first, empty("")), cmp.Or(second, empty(""))
	blend := &Lock{Version: schemas.Format, Bundles: first.Bundles, Servers: map[string]*entry{}, path: cmp.Or(second.path, first.path)}
	if takesSecond(Bundles) {
		blend.Bundles = second.Bundles
	}
	for _, name := range slices.Concat(first.Names(), second.Names()) {
		chosen := first.Servers[name]
		if takesSecond(name) {
			chosen = second.Servers[name]
		}
		if chosen != nil {
			blend.Servers[name] = chosen
		}
	}
	return blend
}

package lock

import (
	"cmp"
	"fmt"
	"slices"

	"mcppol.dev/mcppol/schemas"
)

// Comparison is what two locks say of one server.
type Comparison struct {
	Name string
	// The state of either is not Read if that lock has no entry for the server.
	Before, After schemas.Surface
	// Differences names the members of the server's entry that differ, such as "tools".
	Differences []string
}

// Compare pairs the servers of two locks, in order of name. Either may be nil.
func Compare(before, after *Lock) (comparisons []Comparison, _ error) {
	before, after = cmp.Or(before, empty("")), cmp.Or(after, empty(""))
	if err := cmp.Or(before.err, after.err); err != nil {
		return nil, err
	}
	names := slices.Concat(before.Names(), after.Names())
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		comparisons = append(comparisons, Comparison{Name: name, Before: before.Approved(name), After: after.Approved(name), Differences: before.differences(after, name)})
	}
	return comparisons, nil
}

// differences names the members of a server's entry in which two locks approve different things.
// How the entry is laid out, and how often a definition was approved, make no difference.
func (l *Lock) differences(other *Lock, server string) (members []string) {
	a, b := l.Servers[server], other.Servers[server]
	if a == b {
		return nil
	}
	if a == nil || b == nil {
		return []string{"entry"}
	}
	compare := func(member string, was, is []string) {
		if !slices.Equal(was, is) {
			members = append(members, member)
		}
	}
	// Where one of these is recorded for the first time and there is any, another member differs.
	showsElsewhere := func(record schemas.Record) bool {
		return slices.Contains([]schemas.Record{schemas.RecordOfTree, schemas.RecordOfOuterSettings, schemas.RecordOfExtras}, record)
	}
	if !slices.Equal(slices.DeleteFunc(slices.Clone(a.Lacks), showsElsewhere), slices.DeleteFunc(slices.Clone(b.Lacks), showsElsewhere)) {
		members = append(members, "lacks")
	}
	compare("views", sorted(a.Views), sorted(b.Views))
	compare("launch", contents(a.Launch), contents(b.Launch))
	compare("code", contents(a.Code), contents(b.Code))
	compare("auth", contents(a.Auth), contents(b.Auth))
	for _, s := range sections {
		was, is := contents(*s.approvals(a)...), contents(*s.approvals(b)...)
		// Of several forms of a single definition, the first counts.
		if s.list != nil {
			slices.Sort(was)
			slices.Sort(is)
		}
		compare(s.key(), was, is)
	}
	return members
}

// contents returns all that decides what each approval lets through.
func contents(approvals ...*approval) (texts []string) {
	for _, a := range approvals {
		if a != nil {
			texts = append(texts, fmt.Sprintf("%s %q %q %q", a.Hashes.Definition, a.Masked, a.Protocol, sorted(a.Views)))
		}
	}
	return texts
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

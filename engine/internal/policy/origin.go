package policy

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue/ast"
)

// A check that two policies both take over from one bundle is loaded once. A file's name does not
// show that it is the same check, since anyone can name a folder. The text that it came from does.

// noteVersions records the digest of each file's tree.
func (l *loader) noteVersions(ownDigest string) {
	adapted := l.handedDown || l.takesImportWhole()
	for _, p := range l.packages {
		for _, file := range p.files {
			l.versions[file.Filename] = p.tree
			if adapted && !p.own {
				l.versions[file.Filename] += ownDigest
			}
		}
	}
}

func (l *loader) takesImportWhole() bool {
	return slices.ContainsFunc(l.packages, func(p *pkg) bool { return p.own && p.adaptsAnImport() })
}

// adaptsAnImport reports whether the package takes another whole, as in `base & {…}`, which can change what its rules mean.
func (p *pkg) adaptsAnImport() (adapts bool) {
	selectedFrom := map[ast.Node]bool{}
	p.walk(func(node ast.Node) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			selectedFrom[node.X] = true
		case *ast.ImportSpec:
			selectedFrom[node.Name] = true
		case *ast.Ident:
			_, isImport := node.Node.(*ast.ImportSpec)
			adapts = adapts || isImport && !selectedFrom[node]
		}
	})
	return adapts
}

// originOf puts the work off, since only checks that share an id are ever compared.
func (in *inspector) originOf(r *Rule) func() string {
	versions := in.versions
	return sync.OnceValue(func() string {
		var places []string
		for _, body := range r.bodies {
			at := body.Pos()
			places = append(places, fmt.Sprint(at, versions[at.Filename()]))
		}
		slices.Sort(places)
		return fmt.Sprintf("%s %s %#v %q", r.ID, strings.Join(places, " "), r.Traits, r.constant)
	})
}

// Repeats reports whether an earlier check does all that this one does.
func (c *Check) Repeats(earlier *Check) bool {
	if c.ID != earlier.ID || c.Of != earlier.Of {
		return false
	}
	// A further skip would make the earlier one do less.
	if !allAmong(earlier.Skips, c.Skips) {
		return false
	}
	for name, group := range c.groups() {
		if !allAmong(*group, *earlier.groups()[name]) {
			return false
		}
	}
	return true
}

func allAmong(rules, others []*Rule) bool {
	for _, r := range rules {
		if !slices.ContainsFunc(others, func(other *Rule) bool { return other.origin() == r.origin() }) {
			return false
		}
	}
	return true
}

// Package policy loads CUE policies and evaluates their rules on items.
// Everything is loaded from memory: no import can reach a disk or a registry.
package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
)

const (
	rulePackage = "mcppol.dev/rule"
	moduleFile  = "cue.mod/module.cue"
)

// Tree is a folder of CUE files. Messages put Name before their paths.
type Tree struct {
	fs.FS
	Name string
}

// Policy is what one tree defines.
type Policy struct {
	Checks  []*Check
	Demands []Demand
	// Params holds the value of each of its parameters, as JSON.
	Params map[string]json.RawMessage
	// Digest covers the names and text of its files.
	Digest string
}

// Options say how to load a tree.
type Options struct {
	// Imports are the modules that it may import.
	Imports []Tree
	// Params are values for parameters. Those that the tree does not declare are passed over.
	Params       []Param
	KeepExamples bool
}

// Load reads every package in tree.
func Load(tree Tree, options Options) (*Policy, error) {
	l := &loader{inspector: newInspector(options.KeepExamples), built: map[*pkg]*build.Instance{}}
	return Loading(tree.Name, func() (*Policy, error) { return l.load(tree, options) })
}

type loader struct {
	inspector
	packages []*pkg
	built    map[*pkg]*build.Instance
	// handedDown is set once the policy has given a parameter of an import its own value.
	handedDown bool
}

// pkg is the files of one folder that share a package name.
type pkg struct {
	importPath, name string
	files            []*ast.File
	// tree is the digest of the tree that it is in, and own marks the one being loaded.
	tree string
	own  bool
	// params is its field of that name, as parametersOf last evaluated it.
	params cue.Value
}

// spelling returns how an import names the package.
func (p *pkg) spelling() string {
	return ast.ImportPath{Path: p.importPath, Qualifier: p.name}.Canonical().String()
}

func (l *loader) load(tree Tree, options Options) (*Policy, error) {
	digest, err := l.parse(tree)
	own := slices.Clone(l.packages)
	for _, p := range own {
		p.own = true
	}
	for _, dependency := range options.Imports {
		_, problem := l.parse(dependency)
		err = errors.Join(err, problem)
	}
	if err != nil {
		return nil, err
	}
	l.packages = append(l.packages, &pkg{importPath: rulePackage, name: "rule", files: l.rulePackageFiles()})
	params, err := l.setParameters(options.Params)
	if err != nil {
		return nil, err
	}
	l.noteVersions(digest)
	policy := &Policy{Digest: digest, Params: params}
	ctx := cuecontext.New()
	var roots []cue.Value
	for _, p := range own {
		instance, err := l.instance(p)
		if err != nil {
			return nil, err
		}
		value := ctx.BuildInstance(instance)
		if err := value.Validate(); err != nil {
			return nil, errors.Join(p.duplicates(), describe(err))
		}
		before := len(policy.Checks)
		if err := policy.readPackage(&l.inspector, value); err != nil {
			return nil, err
		}
		for _, check := range policy.Checks[before:] {
			check.definedIn = p
		}
		roots = append(roots, value)
	}
	if err := policy.checkStrays(roots); err != nil {
		return nil, err
	}
	// A parameter may turn off all that a policy has.
	mayBeEmpty := len(params) > 0 && slices.ContainsFunc(own, (*pkg).isConditional)
	if len(policy.Demands) == 0 && len(policy.Checks) == 0 && !mayBeEmpty {
		return nil, fmt.Errorf("%s: holds no rule; `mcppol policy init` writes a first one", tree.Name)
	}
	return policy, nil
}

// rulePackageFiles returns as much of mcppol.dev/rule as the policy uses. The items' schemas are only ever read as syntax.
func (l *loader) rulePackageFiles() []*ast.File {
	files := []*ast.File{openRuleFile()}
	usesHelper := false
	for _, p := range l.packages {
		p.walk(func(node ast.Node) {
			expr, _ := node.(ast.Expr)
			usesHelper = usesHelper || slices.Contains(helpers, ruleDefinition(expr))
		})
	}
	if usesHelper {
		files = append(files, ruleFile("version.cue"))
	}
	return files
}

func (p *pkg) walk(visit func(ast.Node)) {
	for _, file := range p.files {
		walk(file, visit)
	}
}

// isConditional reports whether the package has an `if` or a `for` at its top level.
func (p *pkg) isConditional() bool {
	for _, file := range p.files {
		for _, decl := range file.Decls {
			if _, conditional := decl.(*ast.Comprehension); conditional {
				return true
			}
		}
	}
	return false
}

// instance links a package to what it imports.
func (l *loader) instance(p *pkg) (*build.Instance, error) {
	if instance, seen := l.built[p]; seen {
		if instance == nil {
			return nil, problemAt(p.files[0].Pos(), "package %s imports itself", p.name)
		}
		return instance, nil
	}
	l.built[p] = nil
	instance := build.NewContext().NewInstance("", nil)
	instance.ImportPath = p.importPath + ":" + p.name
	for _, file := range p.files {
		for spec := range file.ImportSpecs() {
			imported, err := l.resolveImport(spec)
			if err != nil {
				return nil, err
			}
			if imported != nil && !slices.Contains(instance.Imports, imported) {
				instance.Imports = append(instance.Imports, imported)
			}
		}
		if err := instance.AddSyntax(file); err != nil {
			return nil, describe(err)
		}
	}
	l.built[p] = instance
	return instance, nil
}

// resolveImport returns nil for one of CUE's built-in packages.
func (l *loader) resolveImport(spec *ast.ImportSpec) (*build.Instance, error) {
	wanted := ast.ParseImportPath(strings.Trim(spec.Path.Value, `"`))
	root, _, _ := strings.Cut(wanted.Path, "/")
	var known []string
	for _, p := range l.packages {
		known = append(known, p.spelling())
		if p.importPath == wanted.Path && p.name == wanted.Qualifier {
			// One spelling for each package, whatever major version the import names.
			spec.Path.Value = ast.NewString(p.importPath + ":" + p.name).Value
			return l.instance(p)
		}
	}
	i := slices.IndexFunc(l.packages, func(p *pkg) bool { return p.importPath == wanted.Path })
	switch {
	case i >= 0:
		return nil, problemAt(spec.Pos(), "the package at %s is called %s; import it as %q", wanted.Path, l.packages[i].name, known[i])
	case root == "tool":
		return nil, problemAt(spec.Pos(), "%s is not allowed: a policy runs nothing and reads nothing", wanted.Path)
	case strings.Contains(root, ".") || strings.Contains(spec.Path.Value, `\`) || strings.HasPrefix(root, "#"):
		return nil, problemAt(spec.Pos(), "cannot import %s: it is neither in this module nor under deps in %s%s", spec.Path.Value, moduleFile, Suggest(wanted.Path, known))
	}
	return nil, nil
}

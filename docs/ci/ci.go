// Package ci holds the pipeline recipes, so that `mcppol init` writes the very files that the manual shows.
package ci

import _ "embed"

// The recipes.
var (
	//go:embed github.yml
	GitHub []byte
	//go:embed gitlab.yml
	GitLab []byte
)

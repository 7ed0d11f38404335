package bundle

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"

	"cuelang.org/go/mod/modfile"
	"cuelang.org/go/mod/modregistry"
	"cuelang.org/go/mod/module"

	"mcppol.dev/mcppol/engine"
)

// Publish pushes a folder's module under a version that is not yet taken, and returns a reference that pins it.
func Publish(ctx context.Context, source engine.Source, semver string) (string, error) {
	file, err := readModuleFile(source)
	if err != nil {
		return "", fmt.Errorf("a bundle is a CUE module, as `mcppol policy init` writes: %w", err)
	}
	version, err := module.NewVersion(file.Module, semver)
	if err != nil {
		return "", fmt.Errorf("a bundle needs a whole version, such as v1.2.3, that fits its module: %w", err)
	}
	// A module file may leave the major version to be decided here.
	file.Module = version.Path()
	if len(source.Imports) > 0 {
		pins := map[string]any{}
		for _, imported := range source.Imports {
			pins[imported.Name] = imported.Digest
		}
		custom := map[string]map[string]any{}
		maps.Copy(custom, file.Custom)
		file.Custom, custom[pinsKey] = custom, pins
	}
	archive, err := pack(source, file)
	if err != nil {
		return "", err
	}
	registries, err := resolver()
	if err != nil {
		return "", err
	}
	client, name := modregistry.NewClientWithResolver(registries), version.BasePath()+"@"+semver
	if _, err := client.GetModule(ctx, version); err == nil {
		return "", fmt.Errorf("%s already exists, and a version is never replaced; publish a new one", name)
	} else if !errors.Is(err, modregistry.ErrNotFound) {
		return "", err
	}
	if err := client.PutModule(ctx, version, bytes.NewReader(archive), int64(len(archive))); err != nil {
		return "", err
	}
	published, err := client.GetModule(ctx, version)
	if err != nil {
		return "", err
	}
	return name + "@" + string(published.ManifestDigest()), nil
}

// pack takes the CUE files that were tested and the module file, and no stray file that might hold a secret.
func pack(source engine.Source, file *modfile.File) ([]byte, error) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	add := func(name string, text []byte, err error) error {
		if err != nil {
			return err
		}
		entry, err := writer.Create(name)
		if err == nil {
			_, err = entry.Write(text)
		}
		return err
	}
	text, err := modfile.Format(file)
	err = errors.Join(add(moduleFile, text, err), fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch skipped := name != "." && (path.Base(name) == "cue.mod" || strings.HasPrefix(path.Base(name), ".")); {
		case err != nil:
			return err
		case skipped && entry.IsDir():
			return fs.SkipDir
		case skipped || entry.IsDir() || !strings.EqualFold(path.Ext(name), ".cue"):
			return nil
		}
		text, err := readText(source, name, name)
		return add(name, text, err)
	}), writer.Close())
	return archive.Bytes(), err
}

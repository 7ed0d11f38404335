package bundle

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"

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
	recordPins(file, source.Imports)
	archive, err := pack(source, file)
	if err != nil {
		return "", err
	}
	return push(ctx, version, archive)
}

func recordPins(file *modfile.File, imports []engine.Source) {
	if len(imports) == 0 {
		return
	}
	pins := map[string]any{}
	for _, imported := range imports {
		pins[imported.Name] = imported.Digest
	}
	if file.Custom == nil {
		file.Custom = map[string]map[string]any{}
	}
	file.Custom[pinsKey] = pins
}

func push(ctx context.Context, version module.Version, archive []byte) (string, error) {
	registries, err := resolver()
	if err != nil {
		return "", err
	}
	client := modregistry.NewClientWithResolver(registries)
	name := version.BasePath() + "@" + version.Version()
	_, err = client.GetModule(ctx, version)
	if err == nil {
		return "", fmt.Errorf("%s already exists, and a version is never replaced; publish a new one", name)
	}
	if !errors.Is(err, modregistry.ErrNotFound) {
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
	moduleText, err := modfile.Format(file)
	if err != nil {
		return nil, err
	}
	names, _, err := engine.PolicyFiles(source)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	if err := addFile(writer, moduleFile, moduleText); err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := readText(source, name, name)
		if err != nil {
			return nil, err
		}
		if err := addFile(writer, name, text); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}

func addFile(writer *zip.Writer, name string, text []byte) error {
	entry, err := writer.Create(name)
	if err != nil {
		return err
	}
	_, err = entry.Write(text)
	return err
}

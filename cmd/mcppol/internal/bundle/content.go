package bundle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"cuelang.org/go/mod/modregistry"
	"cuelang.org/go/mod/module"
	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/atomicfile"
	"mcppol.dev/mcppol/schemas"
)

// content is a bundle as a registry serves it. The manifest's digest vouches for the zip.
type content struct {
	Manifest []byte `json:"manifest"`
	Zip      []byte `json:"zip"`
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// digest is what a pin names.
func (c content) digest() string { return digest(c.Manifest) }

func (c content) intact() bool {
	return gjson.GetBytes(c.Manifest, "layers.0.digest").Str == digest(c.Zip)
}

// download returns known if that is what the registry has.
func download(ctx context.Context, version module.Version, known content) (content, error) {
	registries, err := resolver()
	if err != nil {
		return content{}, err
	}
	at, err := registries.ResolveToRegistry(version.BasePath(), version.Version())
	if err != nil {
		return content{}, err
	}
	tag, err := at.Registry.GetTag(ctx, at.Repository, at.Tag)
	if err != nil {
		return content{}, err
	}
	manifest, err := readAndClose(tag)
	if err != nil {
		return content{}, err
	}
	if bytes.Equal(manifest, known.Manifest) {
		return known, nil
	}
	found, err := modregistry.NewClientWithResolver(registries).GetModuleWithManifest(version, manifest, tag.Descriptor().MediaType)
	if err != nil {
		return content{}, err
	}
	return downloadFiles(ctx, found, manifest)
}

func downloadFiles(ctx context.Context, found *modregistry.Module, manifest []byte) (content, error) {
	body, err := found.GetZip(ctx)
	if err != nil {
		return content{}, err
	}
	archive, err := readAndClose(body)
	if err != nil {
		return content{}, err
	}
	c := content{Manifest: manifest, Zip: archive}
	if !c.intact() {
		return content{}, fmt.Errorf("its files do not match its manifest, or are over the limit of %d MiB", schemas.MaxBytes>>20)
	}
	return c, nil
}

func readAndClose(from io.ReadCloser) ([]byte, error) {
	defer from.Close()
	return io.ReadAll(io.LimitReader(from, schemas.MaxBytes))
}

func cachePath(name string) (string, error) {
	file := filepath.Join("mcppol", url.QueryEscape(name)+".json")
	if dir := os.Getenv("CUE_CACHE_DIR"); dir != "" {
		return filepath.Join(dir, file), nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, file), err
}

// readCache treats a damaged entry as none.
func readCache(name string) (content, bool) {
	path, err := cachePath(name)
	if err != nil {
		return content{}, false
	}
	data, err := os.ReadFile(path) //nolint:gosec // Our own cache.
	if err != nil {
		return content{}, false
	}
	var c content
	if json.Unmarshal(data, &c) != nil || !c.intact() {
		return content{}, false
	}
	return c, true
}

func writeCache(name string, c content) error {
	path, err := cachePath(name)
	if err != nil {
		return err
	}
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}

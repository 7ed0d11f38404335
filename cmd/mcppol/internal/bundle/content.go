package bundle

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"cuelang.org/go/mod/modregistry"
	"cuelang.org/go/mod/module"
	"github.com/google/renameio/v2/maybe"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// content is a bundle as a registry serves it. The manifest's digest vouches for the zip.
type content struct {
	Manifest []byte `json:"manifest"`
	Zip      []byte `json:"zip"`
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func (c content) intact() bool {
	return gjson.GetBytes(c.Manifest, "layers.0.digest").Str == digest(c.Zip)
}

// download returns known if that is what the registry has.
func download(ctx context.Context, version module.Version, known content) (c content, _ error) {
	registries, err := resolver()
	if err != nil {
		return c, err
	}
	at, err := registries.ResolveToRegistry(version.BasePath(), version.Version())
	if err != nil {
		return c, err
	}
	tag, err := at.Registry.GetTag(ctx, at.Repository, at.Tag)
	if c.Manifest, err = readAll(tag, err); err != nil || bytes.Equal(c.Manifest, known.Manifest) {
		return known, err
	}
	found, err := modregistry.NewClientWithResolver(registries).GetModuleWithManifest(version, c.Manifest, tag.Descriptor().MediaType)
	if err != nil {
		return c, err
	}
	if c.Zip, err = readAll(found.GetZip(ctx)); err == nil && !c.intact() {
		err = fmt.Errorf("its files do not match its manifest, or are over the limit of %d MiB", schemas.MaxBytes>>20)
	}
	return c, err
}

func readAll(from io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer from.Close()
	return io.ReadAll(io.LimitReader(from, schemas.MaxBytes))
}

func cachePath(name string) (string, error) {
	dir, err := os.UserCacheDir()
	if chosen := os.Getenv("CUE_CACHE_DIR"); chosen != "" {
		dir, err = chosen, nil
	}
	return filepath.Join(dir, "mcppol", url.QueryEscape(name)+".json"), err
}

// readCache treats a damaged entry as none.
func readCache(name string) (c content, ok bool) {
	path, noFolder := cachePath(name)
	data, err := os.ReadFile(path) //nolint:gosec // Our own cache.
	if cmp.Or(noFolder, err) != nil || json.Unmarshal(data, &c) != nil || !c.intact() {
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
	return errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o750), maybe.WriteFile(path, data, 0o600))
}

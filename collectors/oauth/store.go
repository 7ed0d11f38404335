package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"mcppol.dev/mcppol/collectors/atomicfile"
)

// Store keeps logins in a folder, in one file for each server and issuer. One without a Dir holds none.
type Store struct{ Dir string }

// UserStore returns the store in the user's state folder.
func UserStore() Store {
	state := stateDir()
	// A relative path would put tokens in whatever repository mcppol runs in.
	if !filepath.IsAbs(state) {
		return Store{}
	}
	return Store{Dir: filepath.Join(state, "mcppol", "tokens")}
}

func stateDir() string {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		dir, _ := os.UserConfigDir()
		return dir
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".local", "state")
}

// login is what is stored when a person signs in.
type login struct {
	// Exact marks one that is for its server's address with its query. An earlier release kept one for every query.
	Exact  bool   `json:"exact,omitzero"`
	Issuer string `json:"issuer"`
	// Alias is the other name that the issuer gave itself, if it did.
	Alias    string `json:"alias,omitzero"`
	Resource string `json:"resource"`
	// Asked is the resource that the user chose in place of that.
	Asked string `json:"asked,omitzero"`
	// Client has a secret only if the issuer made one up at registration.
	Client Client `json:"client"`
	// Configured marks a client that proves itself with the entry's secret or key, which are not stored.
	Configured bool   `json:"configured,omitzero"`
	Token      *token `json:"token"`
}

// prefix starts the names of the files of a server, whatever its query.
func prefix(server *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[server.Scheme]
	return digest(strings.TrimSuffix(origin(server), defaultPort)+strings.TrimSuffix(server.EscapedPath(), "/")) + "-"
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// query goes on from the prefix. It may choose the account or the project that a token is for.
func query(server *url.URL) string {
	if server.RawQuery == "" {
		return ""
	}
	return digest(strings.Join(slices.Sorted(strings.SplitSeq(server.RawQuery, "&")), "&")) + "-"
}

func (s Store) path(server *url.URL, issuer string) string {
	return filepath.Join(s.Dir, prefix(server)+query(server)+digest(issuer)+".json")
}

func withoutQuery(server *url.URL) *url.URL {
	bare := *server
	bare.RawQuery = ""
	return &bare
}

// find returns the path of a login, or "".
func (s Store) find(server *url.URL, issuer string) string {
	paths, _ := s.files(server) // A folder that cannot be read has none.
	issuer = strings.TrimSuffix(issuer, "/")
	for _, address := range []*url.URL{server, withoutQuery(server)} {
		for _, path := range []string{s.path(address, issuer), s.path(address, issuer+"/")} {
			if slices.Contains(paths, path) {
				return path
			}
		}
	}
	return ""
}

// files returns the paths of a server's logins.
func (s Store) files(server *url.URL) ([]string, error) {
	if s.Dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	start := prefix(server)
	var paths []string
	for _, entry := range entries {
		rest, isOfServer := strings.CutPrefix(entry.Name(), start)
		if !isOfServer || !strings.HasSuffix(rest, ".json") {
			continue
		}
		path, itsQuery := filepath.Join(s.Dir, entry.Name()), rest[:strings.IndexByte(rest, '-')+1]
		if itsQuery == query(server) {
			paths = append(paths, path)
		} else if stored, err := read(path); itsQuery == "" && err == nil && !stored.Exact {
			paths = append(paths, path)
		}
	}
	return paths, err
}

func (s Store) hasAny(server *url.URL) bool {
	paths, _ := s.files(server)
	return len(paths) > 0
}

func (s Store) has(server *url.URL, issuer string) bool { return s.find(server, issuer) != "" }

func (s Store) load(server *url.URL, issuer string) (*login, error) {
	path := s.find(server, issuer)
	stored, err := read(path)
	if err == nil && !sameIssuer(stored.Issuer, issuer) {
		return nil, fmt.Errorf("%s is damaged", path)
	}
	return stored, err
}

func read(path string) (*login, error) {
	text, err := os.ReadFile(path) //nolint:gosec // The name is made of digests.
	if err != nil {
		return nil, err
	}
	var stored login
	// The parser's own words could quote a token.
	if json.Unmarshal(text, &stored) != nil || stored.Token == nil || !oneWord.MatchString(stored.Token.Access) {
		return nil, fmt.Errorf("%s is damaged", path)
	}
	return &stored, nil
}

// prepare makes the folder, for the user alone.
func (s Store) prepare() error {
	if s.Dir == "" {
		return errors.New("there is no folder to keep tokens in; set HOME or XDG_STATE_HOME to an absolute path")
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return fmt.Errorf("cannot keep tokens: %w", err)
	}
	return os.Chmod(s.Dir, 0o700) //nolint:gosec // A folder needs the execute bit.
}

// lock keeps other runs from changing a server's logins. The file stays, as removing it would let two runs hold the lock.
func (s Store) lock(ctx context.Context, server *url.URL) (unlock func(), err error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	guard := flock.New(filepath.Join(s.Dir, prefix(server)+"lock"))
	if _, err := guard.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", guard.Path(), err)
	}
	return func() { _ = guard.Unlock() }, nil
}

// save replaces a login atomically. The caller holds the lock.
func (s Store) save(server *url.URL, l *login) error {
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	if !l.Exact {
		server = withoutQuery(server)
	}
	path := s.path(server, l.Issuer)
	// There must be no older one under the issuer's other spelling.
	_ = os.Remove(s.path(server, map[bool]string{true: strings.TrimSuffix(l.Issuer, "/"), false: l.Issuer + "/"}[strings.HasSuffix(l.Issuer, "/")]))
	if err := atomicfile.Write(path, text, 0o600); err != nil {
		return err
	}
	// A file that is replaced keeps its old mode.
	return os.Chmod(path, 0o600)
}

// Forget removes a server's logins at every issuer, and reports whether there were any.
func (s Store) Forget(ctx context.Context, server *url.URL) (removed bool, err error) {
	paths, err := s.files(server)
	if err != nil || len(paths) == 0 {
		return false, err
	}
	// A run that is refreshing a token would otherwise write it back.
	unlock, err := s.lock(ctx, server)
	if err != nil {
		return false, err
	}
	defer unlock()
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return true, nil
}

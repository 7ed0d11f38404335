package collectors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"mcppol.dev/mcppol/collectors/internal/live"
	"mcppol.dev/mcppol/collectors/internal/manifest"
	"mcppol.dev/mcppol/collectors/internal/secret"
	"mcppol.dev/mcppol/collectors/internal/web"
	"mcppol.dev/mcppol/schemas"
)

// Server says how to reach a server: by Launch's command, by its URL, or through Live.
type Server struct {
	Entry
	// Launch is as written, with its credentials and references.
	Launch schemas.Launch
	// Live is a saved listing that stands in for the server.
	Live string
	// Declared is a file or URL. Without it, a remote server's own origin is searched.
	Declared string
}

// visit is the collection of one server.
type visit struct {
	*Collector
	spec     Server
	redactor *secret.Redactor
	options  live.Options
	// origin and headers are set once a remote server has been contacted.
	origin  *url.URL
	headers map[string]string
}

// Server lists a server, and reads its declaration and its approval.
func (c *Collector) Server(ctx context.Context, s Server) schemas.Target {
	v := &visit{Collector: c, spec: s, redactor: &secret.Redactor{References: s.References}}
	facts := &schemas.Server{Launch: v.redactor.Launch(s.Launch)}
	reach := cmp.Or(facts.Launch.URL, strings.TrimSpace(facts.Launch.Command+" "+strings.Join(facts.Launch.Args, " ")))
	target := schemas.Target{Name: cmp.Or(s.Name, reach, filepath.ToSlash(filepath.Clean(s.Live))), Origin: s.Origin, Server: facts}
	v.options = live.Options{Timeout: cmp.Or(c.Timeout, 30*time.Second), Redactor: v.redactor, Logger: c.logger(target.Name), KeepReplies: c.Evidence}
	facts.Approved, facts.Live.State, facts.Declared.State = c.Lock.Approved(target.Name), schemas.Absent, schemas.Absent

	objection := ""
	if c.Object != nil && s.Err == nil && reach != "" {
		objection = c.Object(ctx, target)
	}
	action := "run " + reach
	if s.Launch.URL != "" {
		action = "contact " + reach
	}
	switch {
	case s.Err != nil:
		facts.Live = v.failed(s.Err)
	case reach == "" && s.Live == "":
		facts.Live.Reason = "its entry does not say how it is started, as when an editor's extension provides it"
	case reach == "":
		facts.Live = v.readFile(s.Live, v.reader().Listing)
	case s.Untrusted:
		facts.Live.Reason = untrusted(action)
	case objection != "":
		facts.Live.Reason = fmt.Sprintf("not started, %s; mcppol would %s", objection, action)
	case s.Launch.URL != "":
		facts.Live = v.contact(ctx)
	default:
		facts.Live = v.start(ctx)
	}
	if s.Err == nil && !c.SkipDeclarations {
		facts.Declared = v.declaration(ctx, facts.Live.State == schemas.Read, objection != "")
	}
	return target
}

func (v *visit) reader() manifest.Reader {
	return manifest.Reader{Redactor: v.redactor, KeepReplies: v.Evidence}
}

func (v *visit) failed(err error) schemas.Surface {
	return schemas.Surface{State: schemas.Failed, Reason: v.redactor.Text(err.Error())}
}

func (v *visit) readFile(path string, read func(string, io.Reader) (schemas.Surface, error)) schemas.Surface {
	file, err := v.spec.open(path)
	if errors.Is(err, ErrUntrusted) {
		return schemas.Surface{State: schemas.Absent, Reason: untrusted("read " + path + ", which is outside its folder")}
	}
	if err != nil {
		return v.failed(err)
	}
	defer file.Close()
	surface, err := read(path, file)
	if err != nil {
		return v.failed(err)
	}
	return surface
}

func (v *visit) declaration(ctx context.Context, listed, heldBack bool) schemas.Surface {
	const remedy = "`mcppol declare` writes one to review and pass as --declared"
	named := v.spec.Declared
	switch lower := strings.ToLower(named); {
	case named == "" && v.origin != nil && listed:
		client := web.Client(v.origin, v.headers, false)
		defer client.CloseIdleConnections()
		ctx, cancel := context.WithTimeout(ctx, v.options.Timeout)
		defer cancel()
		if surface, found := v.reader().Discover(ctx, client, v.origin); found {
			return surface
		}
		return schemas.Surface{State: schemas.Absent, Reason: "no declaration was named, and none could be read at the server's well-known locations; " + remedy}
	case named == "":
		return schemas.Surface{State: schemas.Absent, Reason: "no declaration was named; " + remedy}
	case !strings.HasPrefix(lower, "http://") && !strings.HasPrefix(lower, "https://"):
		return v.readFile(named, v.reader().Declaration)
	case v.spec.Untrusted:
		return schemas.Surface{State: schemas.Absent, Reason: untrusted("fetch " + v.redactor.Inside(named))}
	case heldBack:
		return schemas.Surface{State: schemas.Absent, Reason: "not fetched, as the server was not started"}
	}
	x := expansion{Entry: v.spec.Entry, redactor: v.redactor}
	name, address := v.redactor.Inside(named), x.text(named)
	if x.err != nil {
		return v.failed(x.err)
	}
	client := web.Client(v.origin, v.headers, true)
	defer client.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, v.options.Timeout)
	defer cancel()
	surface, err := v.reader().Fetch(ctx, client, name, address)
	if err != nil {
		return v.failed(err)
	}
	return surface
}

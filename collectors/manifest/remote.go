package manifest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"mcppol.dev/mcppol/collectors/jsontree"
	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

// Fetch reads a declaration from a URL. name stands for the URL in facts.
func (r Reader) Fetch(ctx context.Context, client *http.Client, name, address string) (schemas.Surface, error) {
	body, err := get(ctx, client, address)
	if err != nil {
		return schemas.Surface{}, fmt.Errorf("%s: %w", name, err)
	}
	defer body.Close()
	surface, err := r.Declaration(name, body)
	for i := range surface.Evidence {
		surface.Evidence[i].Request = "GET " + name
		surface.Evidence[i].Status = "200"
	}
	return surface, err
}

func get(ctx context.Context, client *http.Client, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, web.Cause(err)
	}
	request.Header.Set("Accept", "application/json, application/mcp-server-card+json, */*;q=0.1")
	response, err := client.Do(request)
	if err != nil {
		return nil, web.Cause(err)
	}
	isStream := strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
	if response.StatusCode != http.StatusOK || isStream {
		_ = response.Body.Close()
		return nil, fmt.Errorf("answered with HTTP %d, and no document", response.StatusCode)
	}
	return response.Body, nil
}

// discoveryTimeout bounds the search for a declaration that nobody named.
const discoveryTimeout = 10 * time.Second

// Discover looks for a declaration at the server's own origin, and prefers one that lists tools.
func (r Reader) Discover(ctx context.Context, client *http.Client, server *url.URL) (found schemas.Surface, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	at := func(path string) *url.URL { return &url.URL{Scheme: server.Scheme, Host: server.Host, Path: path} }
	places := []func() *url.URL{
		func() *url.URL { return at("/.well-known/mcp/server.json") },
		func() *url.URL { return at(strings.TrimSuffix(server.Path, "/") + "/server-card") },
		func() *url.URL { return at("/.well-known/mcp/server-card.json") },
		func() *url.URL { return cataloguedCard(ctx, client, at("/.well-known/ai-catalog.json")) },
	}
	surfaces := make([]schemas.Surface, len(places))
	var searches sync.WaitGroup
	for i, place := range places {
		searches.Go(func() {
			if address := place(); address != nil {
				// Most servers publish nothing, so a failure here is no fault.
				surfaces[i], _ = r.Fetch(ctx, client, r.Redactor.Text(address.String()), address.String())
			}
		})
	}
	searches.Wait()
	for _, surface := range surfaces {
		addsTools := found.Tools == nil && surface.Tools != nil
		if surface.State == schemas.Read && (!ok || addsTools) {
			found, ok = surface, true
		}
	}
	found.SelfPublished = ok
	return found, ok
}

// cataloguedCard returns the address of a catalogue's only server card, if that is on the same origin.
func cataloguedCard(ctx context.Context, client *http.Client, catalogue *url.URL) *url.URL {
	body, err := get(ctx, client, catalogue.String())
	if err != nil {
		return nil
	}
	defer body.Close()
	text, err := schemas.ReadText("", body)
	if err != nil {
		return nil
	}
	root, err := jsontree.Parse("", text)
	if err != nil {
		return nil
	}
	var cards []*url.URL
	for entry := range root.Get("entries").Elements {
		if !entry.Get("url").Exists() || !strings.Contains(entry.Raw(), "mcp-server-card") {
			continue
		}
		card, err := catalogue.Parse(entry.Get("url").Str())
		if err == nil && web.SameOrigin(card, catalogue) {
			cards = append(cards, card)
		}
	}
	if len(cards) != 1 {
		return nil
	}
	return cards[0]
}

package secret

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// tokens spells out <A> and <B> as two different tokens.
var tokens = strings.NewReplacer("<A>", "ghp_"+word+"1", "<B>", "ghp_"+word+"2")

// surfaceOf cuts a list of tools into definitions, as the collectors do.
func surfaceOf(list string) schemas.Surface {
	tools := &schemas.List{}
	for _, tool := range gjson.Parse(list).Array() {
		tools.Items = append(tools.Items, schemas.Definition{Name: tool.Get("name").Str, JSON: tool.Raw})
	}
	return schemas.Surface{State: schemas.Read, Tools: tools}
}

func listed(t testing.TB, r *Redactor, tools string) schemas.Surface {
	t.Helper()
	surface := surfaceOf(r.JSON(tokens.Replace("[" + tools + "]")))
	if err := r.Seal(t.Context(), &surface); err != nil {
		t.Fatal(err)
	}
	return surface
}

func TestSealLeavesPlainMarks(t *testing.T) {
	r := fresh()
	tagged := r.JSON(tokens.Replace(`"<A>"`))
	everywhere := func(text string) schemas.Surface {
		d := schemas.Definition{Name: text, JSON: text, Protocol: text}
		list := func() *schemas.List { return &schemas.List{Items: []schemas.Definition{d}} }
		return schemas.Surface{
			Reason: text, Source: text, Format: text, Protocol: text, PackageVersions: []string{text},
			ServerInfo: d, Version: d, Instructions: d, Hashes: []schemas.Definition{d},
			Tools: list(), Resources: list(), Templates: list(), Prompts: list(), Skills: list(),
			Evidence: []schemas.Exchange{{Request: text, Status: text, Reply: text}},
			Others:   []schemas.Surface{{Tools: list()}},
		}
	}
	got := everywhere(tagged)
	if err := r.Seal(t.Context(), &got); err != nil {
		t.Fatal(err)
	}
	for _, d := range append(definitionsOf(&got), located{Definition: &got.Others[0].Tools.Items[0]}) {
		if !strings.HasPrefix(d.Masked, digestPrefix) {
			t.Errorf("%s has no digest", d.kind)
		}
		d.Masked = ""
	}
	if diff := cmp.Diff(everywhere(`"[redacted]"`), got); diff != "" {
		t.Error(diff)
	}
}

func TestMaskedFollowsWhatIsHidden(t *testing.T) {
	const tool = `{"name": "a", "title": "<A>", "description": "<B> or [redacted]"}`
	approved := listed(t, fresh(), tool)
	for served, isSame := range map[string]bool{
		tool: true,
		`{"description": "<B> or [redacted]", "title": "<A>", "name": "a"}`:              true,
		`{"name": "a", "title": "<A>", "description": "<B> or [redacted]", "icons": []}`: true,
		`{"name": "a", "title": "<A>", "description": "<A> or [redacted]"}`:              false,
		`{"name": "a", "title": "<B>", "description": "<A> or [redacted]"}`:              false,
		`{"name": "a", "title": "<A>", "description": "[redacted] or <B>"}`:              false,
		`{"name": "a", "title": "[redacted]", "description": "<B> or [redacted]"}`:       false,
		`{"name": "b", "title": "<A>", "description": "<B> or [redacted]"}`:              false,
	} {
		got := listed(t, New(nil, approved), served).Tools.Items[0]
		if (got.Masked == approved.Tools.Items[0].Masked) != isSame {
			t.Errorf("%s: the digest is the same: %v", served, !isSame)
		}
	}
}

// A lock holds these digests, so the same definition must give the same one in every process.
func TestDefinitionDigestFormat(t *testing.T) {
	const want = "argon2id$m=7168,t=5,p=1$AAECAwQFBgcICQoLDA0ODw$C6zHwyVEglOGwbKKhIqbUA"
	r := New(nil, schemas.Surface{Instructions: schemas.Definition{Masked: want}})
	if got := listed(t, r, `{"name": "a", "description": "Use <A>."}`).Tools.Items[0].Masked; got != want {
		t.Error(got)
	}
}

func TestOnlyGuessesGetADigest(t *testing.T) {
	r := fresh()
	r.Launch(schemas.Launch{Env: map[string]string{"DBPASS": "literal1"}})
	r.Learn(tokens.Replace("<A>"), "${TOKEN}")
	r.Learn("access-t0ken", mark)
	r.LearnLaunch(schemas.Launch{URL: "https://me:resolved1@a.test"})
	got := listed(t, r, `{"name": "a", "title": "<A> access-t0ken resolved1"}, {"name": "b", "title": "literal1"}`).Tools.Items
	if got[0].JSON != `{"name": "a", "title": "${TOKEN} [redacted] [redacted]"}` || got[0].Masked != "" || got[1].Masked == "" {
		t.Error(got)
	}
}

func TestDifferentValuesStayDifferent(t *testing.T) {
	for served, want := range map[string]string{
		`{"name":"a","enum":["<A>","<B>"]}`:                              `{"name":"a","enum":["[redacted]","[redacted 2]"]}`,
		`{"name":"a","enum":["[redacted]","<A>"]}`:                       `{"name":"a","enum":["[redacted]","[redacted 2]"]}`,
		`{"name":"a","enum":[{"title":"<A>"},{"title":"<B>"}]}`:          `{"name":"a","enum":[{"title":"[redacted]"},{"title":"[redacted 2]"}]}`,
		`{"name":"a","properties":{"<A>":1,"<B>":2},"required":["<B>"]}`: `{"name":"a","properties":{"[redacted]":1,"[redacted 2]":2},"required":["[redacted 2]"]}`,
		`{"name":"a","hunter22":1,"aHVudGVyMjI":2}`:                      `{"name":"a","[redacted]":1,"[redacted 2]":2}`,
		`{"name":"a","const":1,"description":"<A> <B>"}`:                 `{"name":"a","const":1,"description":"[redacted] [redacted]"}`,
		`{"name":"<A>"},{"name":"<B>"}`:                                  `{"name":"[redacted]"},{"name":"[redacted 2]"}`,
		`{"name":"<A>"},{"name":"[redacted]"}`:                           `{"name":"[redacted 2]"},{"name":"[redacted]"}`,
	} {
		r := fresh()
		r.Learn("hunter22", "${TOKEN}")
		var got []string
		for _, d := range listed(t, r, served).Tools.Items {
			got = append(got, d.JSON)
			if gjson.Get(d.JSON, "name").Str != d.Name {
				t.Errorf("%s is called %s", d.JSON, d.Name)
			}
		}
		// Which of two comes first is decided by their hashes.
		swapped := strings.NewReplacer("[redacted]", "[redacted 2]", "[redacted 2]", "[redacted]").Replace(want)
		if text := strings.Join(got, ","); text != want && text != swapped {
			t.Errorf("%s\n got %s\nwant %s", served, text, want)
		}
	}
}

func TestAListingAndItsDeclarationAgreeOnNumbers(t *testing.T) {
	r := fresh()
	live := listed(t, r, `{"name":"a","enum":["<B>"]}`).Tools.Items[0].JSON
	other := listed(t, r, `{"name":"a","enum":["<A>"]}`).Tools.Items[0].JSON
	same := listed(t, r, `{"name":"a","enum":["<B>"]}`).Tools.Items[0].JSON
	if live == other || live != same {
		t.Error(live, other, same)
	}
}

func TestAServerCannotWriteATag(t *testing.T) {
	forged := `{"name":"a","title":"` + tagOpening + strings.Repeat("ab", 24) + `]"}`
	if got := listed(t, fresh(), forged+`,{"name":"b","title":"<A>"}`).Tools.Items[0]; got.JSON != forged || got.Masked != "" {
		t.Error(got)
	}
}

func TestAFloodOfTokensIsAnError(t *testing.T) {
	var tools []string
	for i := range 100_000 {
		tools = append(tools, fmt.Sprintf(`{"name":"ghp_%s%d"}`, word, i))
	}
	r := fresh()
	surface := surfaceOf(r.JSON("[" + strings.Join(tools, ",") + "]"))
	err := r.Seal(t.Context(), &surface)
	if err == nil || surface.State != schemas.Failed || surface.Tools != nil {
		t.Errorf("%v, %s", err, surface.State)
	}
}

func TestSealStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r := fresh()
	surface := surfaceOf(r.JSON(tokens.Replace(`[{"name":"<A>"}]`)))
	if err := r.Seal(ctx, &surface); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

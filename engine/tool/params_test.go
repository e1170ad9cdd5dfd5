package tool

import (
	"context"
	"strings"
	"testing"
)

var sample = Tool{Name: "sample", Params: []Param{
	{Name: "path", Type: String, Required: true, Description: `A "file"`},
	{Name: "limit", Type: Integer},
	{Name: "all", Type: Boolean},
}}

func TestCheckSaysWhatIsWrongAndHowToCall(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"path":""}`:                           "",
		`{"all":false,"limit":-1,"path":"a"}`:   "",
		`{"path":"a","limit":null,"all": null}`: "",
		`{}`:                                    "path is missing",
		`{"path":null}`:                         "path is missing",
		`{"Path":"a"}`:                          "path is missing",
		`{"path":["a"]}`:                        "path must be of type string",
		`{"path":"a","limit":"1"}`:              "limit must be of type integer",
		`{"path":"a","limit":1.5}`:              "limit must be of type integer",
		`{"path":"a","limit":9999999999}`:       "limit must be of type integer",
		`{"path":"a","all":"true"}`:             "all must be of type boolean",
		`{"path":"a","z":1,"PATH":"b"}`:         `there is no argument "PATH"`,
		`[]`:                                    "the arguments are not a JSON object",
		`{"path":"a"`:                           "the arguments are not a JSON object",

		`{"path":"a","` + strings.Repeat("k", 999) + `":1}`: `there is no argument "` + strings.Repeat("k", 80) + `"`,
	} {
		if err := sample.Check(arguments); (err == nil) != (want == "") || err != nil && err.Error() != want+"; call it as sample(path, limit?, all?)" {
			t.Errorf("%.80s: got %v, want %q", arguments, err, want)
		}
	}
}

func TestSpecsAreInNameOrderAndTheirParamsAsDeclared(t *testing.T) {
	t.Cleanup(func() { clear(registry) })
	Register(sample)
	Register(Tool{Name: "bare", Description: "Takes nothing"})
	var got string
	for _, s := range Specs() {
		got += s.Name + ": " + s.Description + " " + string(s.Schema) + "\n"
	}
	want := `bare: Takes nothing {"type":"object","properties":{},"required":[]}` + "\n" +
		`sample:  {"type":"object","properties":{"path":{"type":"string","description":"A \"file\""},"limit":{"type":"integer"},"all":{"type":"boolean"}},"required":["path"]}` + "\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestTypedDecodesTheArguments(t *testing.T) {
	prepare := Typed(func(_ context.Context, _ Env, args struct{ Path string }) (Action, error) {
		return Action{Subject: args.Path}, nil
	})
	if a, err := prepare(t.Context(), Env{}, `{"path":"a"}`); err != nil || a.Subject != "a" {
		t.Errorf("got %q, %v", a.Subject, err)
	}
	if _, err := prepare(t.Context(), Env{}, `{"path":1}`); err == nil {
		t.Error("a number was taken for a path")
	}
}

package openai

import (
	"cmp"

	"hearth/engine/provider"
)

type usage struct {
	Prompt        int  `json:"prompt_tokens"`
	Completion    int  `json:"completion_tokens"`
	Hit           *int `json:"prompt_cache_hit_tokens"`
	PromptDetails struct {
		Cached  *int `json:"cached_tokens"`
		Written int  `json:"cache_write_tokens"`
		Created int  `json:"cache_creation_input_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

// timings are llama.cpp's own counts, which it sends unasked.
type timings struct {
	Cached    *int `json:"cache_n"`
	Processed int  `json:"prompt_n"`
	Predicted int  `json:"predicted_n"`
}

func (a *assembly) usage() *provider.Usage {
	t := cmp.Or(a.timings, &timings{})
	var u provider.Usage
	switch r := a.reported; {
	case r != nil:
		u = provider.Usage{
			Prompt:    max(r.Prompt, 0),
			Hit:       cmp.Or(r.Hit, r.PromptDetails.Cached, t.Cached),
			Written:   max(r.PromptDetails.Written, r.PromptDetails.Created, 0),
			Output:    max(r.Completion, 0),
			Reasoning: max(r.CompletionDetails.Reasoning, 0),
		}
	case t.Cached != nil:
		u = provider.Usage{Prompt: max(*t.Cached+t.Processed, 0), Hit: t.Cached, Output: max(t.Predicted, 0)}
	default:
		return nil
	}
	if u.Hit != nil {
		u.Hit = new(min(max(*u.Hit, 0), u.Prompt))
	}
	return &u
}

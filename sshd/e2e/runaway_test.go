package e2e

import (
	"testing"

	"hearth/engine/provider/sim"
)

func TestARepeatedRequestIDIsAnsweredWhileTheHostIsDown(t *testing.T) {
	h := viaCommand.newHost(t, sim.Steps(sim.Say("Done.")))
	id := h.detach("--mode auto --request-id job-1 go")
	h.ssh("wait " + id)
	h.loseHost()
	h.expect(h.ada.Run("run --request-id job-2 go"), 1, "the host far cannot be reached")

	equal(h, "the answer", h.ssh("run --request-id job-1 go"), "Done.\n")
	r := h.expect(h.ada.Run("run --detach --request-id job-1 go"), 0)
	equal(h, "the session, and no warning", r.Stdout+r.Stderr, id+"\n")
	equal(h, "requests", len(h.model.Requests()), 1)
}

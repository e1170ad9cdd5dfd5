package worker

var checkpointHandlers = []handler{}

type checkpoints struct{}

package worker

var jobHandlers = []handler{}

type jobTable struct{}

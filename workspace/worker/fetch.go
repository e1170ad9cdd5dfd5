package worker

var fetchHandlers = []handler{}

package worker

var outlineHandlers = []handler{}

type outlines struct{}

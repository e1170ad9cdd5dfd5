package command

func historyCommands() []command { return nil }

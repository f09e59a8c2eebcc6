package expr

func otherFunctions() []function { return nil }

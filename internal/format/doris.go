package format

// Set takes an option by the name that Stream Load and Routine Load give it, and reports whether it is about the format.
func (o *Options) Set(name, value string) (known bool, err error) {
	return false, nil
}

package verdict

// Person is the human at the terminal. Nothing that an agent can write to,
// such as a flag, the environment or standard input, stands behind it.
type Person interface {
	// Show puts text before the person.
	Show(text string)
	// Ask returns the line that the person types.
	Ask(prompt string) (string, error)
	// Secret is Ask without the echo.
	Secret(prompt string) ([]byte, error)
}

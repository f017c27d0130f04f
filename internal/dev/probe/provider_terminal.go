package probe

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/creack/pty"
)

// The delays before the first and between further key presses. A dialog ignores input until it is drawn.
const (
	firstKeyDelay  = 200 * time.Millisecond
	repeatKeyDelay = time.Second
)

// terminal holds the end of a pseudoterminal's output.
type terminal struct {
	mutex  sync.Mutex
	output []byte
}

func (t *terminal) Write(data []byte) (int, error) {
	const retainedBytes = 1 << 18
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.output = append(t.output[max(0, len(t.output)-retainedBytes):], data...)
	return len(data), nil
}

func (t *terminal) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.output)
}

// driveTerminal runs the session on a pseudoterminal until the script has ended and isIdle returns true. It presses
// Enter, which accepts a prompt once, while isPrompting returns true. Declining would end the turn.
func driveTerminal(ctx context.Context, s *providerSession, screen *terminal, isPrompting, isIdle func() bool) error {
	primary, err := pty.StartWithSize(s.cmd, &pty.Winsize{Rows: 30, Cols: 80})
	if err != nil {
		return err
	}
	defer func() { _ = primary.Close() }()
	exited := make(chan struct{})
	go func() {
		_, _ = primary.WriteTo(screen) // ends with EIO when the program exits
		close(exited)
	}()

	nextKeyTime, promptedCount := time.Time{}, -1
	for !s.isFinished() || !isIdle() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), s.describeExit(nil, screen.String()))
		case <-exited:
			return s.describeExit(s.cmd.Wait(), screen.String())
		case <-time.After(pollInterval):
		}
		switch sentCount := s.countSent(); {
		case !isPrompting() || sentCount != s.countSent():
			promptedCount = -1
		case promptedCount != sentCount:
			nextKeyTime, promptedCount = time.Now().Add(firstKeyDelay), sentCount
		case time.Now().After(nextKeyTime):
			nextKeyTime = time.Now().Add(repeatKeyDelay)
			if _, err := primary.WriteString("\r"); err != nil {
				return err
			}
		}
	}
	return nil
}

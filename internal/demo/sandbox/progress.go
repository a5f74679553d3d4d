package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// progressMeter shows that a long job is still running. On a terminal it redraws one line. Elsewhere it prints a
// new line at intervals.
type progressMeter struct {
	out      io.Writer
	terminal bool
	started  time.Time
	stop     chan struct{}
	drawing  sync.WaitGroup

	mu    sync.Mutex
	count int
	unit  string
}

func startProgressMeter(out io.Writer, title string) *progressMeter {
	file, isFile := out.(*os.File)
	m := &progressMeter{
		out: out, terminal: isFile && term.IsTerminal(int(file.Fd())), started: time.Now(), stop: make(chan struct{}),
	}
	fmt.Fprintln(out, title)
	interval := 15 * time.Second
	if m.terminal {
		interval = 250 * time.Millisecond
	}
	m.drawing.Go(func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-m.stop:
				return
			case <-tick:
				m.draw(m.state())
			}
		}
	})
	return m
}

// countLines resets the count, and returns a writer that adds one to it for each line written.
func (m *progressMeter) countLines(unit string) io.Writer {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.count, m.unit = 0, unit
	return m
}

func (m *progressMeter) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.count += bytes.Count(p, []byte("\n"))
	return len(p), nil
}

func (m *progressMeter) state() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unit == "" {
		return "working"
	}
	return fmt.Sprintf("%d %s", m.count, m.unit)
}

func (m *progressMeter) draw(state string) {
	line := fmt.Sprintf("  %6s  %s", time.Since(m.started).Round(time.Second), state)
	if m.terminal {
		fmt.Fprintf(m.out, "\r%-60s", line)
	} else {
		fmt.Fprintln(m.out, line)
	}
}

func (m *progressMeter) finish(err error) {
	close(m.stop)
	m.drawing.Wait()
	if err != nil {
		m.draw("failed")
	} else {
		m.draw("done")
	}
	if m.terminal {
		fmt.Fprintln(m.out)
	}
}

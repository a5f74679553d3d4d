package tunnel

import (
	"encoding/binary"
	"net/http"

	"golang.org/x/net/http2"
)

const (
	frameHeaderBytes = 9
	// uploadFrameBytes is the smallest allowed, since net/http keeps a buffer of one frame for each request while it lasts.
	uploadFrameBytes   = 16 << 10
	downloadFrameBytes = 256 << 10
	// streamWindow lets one flow reach 670 Mbit/s over a round trip of 50 ms.
	streamWindow = 4 << 20
	// linkWindow is more than a peer may have unread, so that stalled flows never hold up the rest. net/http documents a
	// lower limit than it has; TestStalledFlowsDoNotHoldUpOthers fails if it comes to apply that.
	linkWindow = 1 << 30
)

func http2Config(frameBytes int) *http.HTTP2Config {
	return &http.HTTP2Config{
		// Hellos need streams too.
		MaxConcurrentStreams: MaxFlows + 100, MaxReadFrameSize: frameBytes,
		MaxReceiveBufferPerStream: streamWindow, MaxReceiveBufferPerConnection: linkWindow,
		SendPingTimeout: pingAfter, PingTimeout: pingTimeout,
	}
}

// frameCounter follows one direction of an HTTP/2 connection. net/http does not say how much it has buffered, but that is
// the DATA that has come in, less the connection's WINDOW_UPDATEs that have gone out.
type frameCounter struct {
	// skip is how many bytes are left of the preface or the current frame.
	skip int
	// head has the start of the next frame: its header, and for a WINDOW_UPDATE its value.
	head []byte
	// opened is true once the first WINDOW_UPDATE has passed. That one sets the window's size, and frees nothing.
	opened bool
}

// count returns the sizes of the DATA frames and the connection's WINDOW_UPDATEs whose headers end in p.
func (c *frameCounter) count(p []byte) (data, freed int64) {
	for len(p) > 0 {
		if c.skip > 0 {
			n := min(c.skip, len(p))
			c.skip, p = c.skip-n, p[n:]
			continue
		}
		c.head, p = append(c.head, p[0]), p[1:]
		if len(c.head) < frameHeaderBytes {
			continue
		}
		size, kind := int(binary.BigEndian.Uint32(c.head)>>8), http2.FrameType(c.head[3])
		switch isUpdate := kind == http2.FrameWindowUpdate && size == 4 && binary.BigEndian.Uint32(c.head[5:]) == 0; {
		case isUpdate && len(c.head) < frameHeaderBytes+size:
			continue
		case isUpdate && c.opened:
			freed += int64(binary.BigEndian.Uint32(c.head[frameHeaderBytes:]))
		case isUpdate:
			c.opened = true
		case kind == http2.FrameData:
			data += int64(size)
		}
		c.skip, c.head = frameHeaderBytes+size-len(c.head), c.head[:0]
	}
	return data, freed
}

package metrics

// LatticeRequests counts what is sent to AWS, retries included.
var LatticeRequests = counter("patchbay_lattice_requests_total",
	"Requests to the Amazon VPC Lattice API, retries included, by result: ok, throttled, denied, refused or error.", "operation", "result")

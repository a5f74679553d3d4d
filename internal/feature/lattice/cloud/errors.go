package cloud

import (
	"errors"
	"net/http"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

var (
	errNoRegion      = errors.New("no AWS region is set")
	errNoCredentials = errors.New("no AWS credentials")
)

// The API's error codes that are acted on.
const (
	codeAccessDenied = "AccessDeniedException"
	codeConflict     = "ConflictException"
	codeNotFound     = "ResourceNotFoundException"
	codeQuota        = "ServiceQuotaExceededException"
	codeThrottled    = "ThrottlingException"
	codeValidation   = "ValidationException"
)

// code returns the code with which Lattice refused a call, or "".
func code(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && !errors.Is(err, errNoCredentials) {
		return refusal.ErrorCode()
	}
	return ""
}

// explain turns a failed call into a problem that names the way out.
func explain(err error) model.Problem {
	action, status := "a call", 0
	if operation, ok := errors.AsType[*smithy.OperationError](err); ok {
		action = "vpc-lattice:" + operation.Operation()
	}
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	switch cause := cause(err); {
	case errors.Is(err, errNoRegion):
		return model.Stalled(v1alpha1.ReasonLatticeNoRegion, "%v; set the chart value lattice.region", errNoRegion)
	case errors.Is(err, errNoCredentials):
		return model.Stalled(v1alpha1.ReasonLatticeNoCredentials,
			"the controller has no AWS credentials; give the ServiceAccount %s/patchbay an IAM role: %s", v1alpha1.SystemNamespace, cause)
	case code(err) == codeAccessDenied:
		return model.Stalled(v1alpha1.ReasonLatticeAccessDenied, "access denied; allow %s in the controller's IAM policy: %s", action, cause)
	case status == http.StatusForbidden:
		return model.Stalled(v1alpha1.ReasonLatticeAccessDenied, "access denied to %s; check the controller's AWS credentials: %s", action, cause)
	case code(err) == codeQuota:
		return model.Stalled(v1alpha1.ReasonLatticeQuotaExceeded, "%s is over a quota; raise it in AWS Service Quotas: %s", action, cause)
	case code(err) == codeValidation, code(err) == codeNotFound:
		return model.Stalled(v1alpha1.ReasonLatticeRejected, "AWS rejected %s; check the spec: %s", action, cause)
	case code(err) == codeConflict:
		return model.Waiting(v1alpha1.ReasonLatticeRejected, "AWS cannot do %s now, and will be asked again: %s", action, cause)
	case code(err) == codeThrottled, status == http.StatusTooManyRequests:
		return model.Waiting(v1alpha1.ReasonLatticeThrottled, "AWS throttles %s; if that lasts, lower the chart value lattice.requestsPerSecond", action)
	default:
		return model.Waiting(v1alpha1.ReasonLatticeUnavailable, "%s failed, and will be tried again: %s", action, cause)
	}
}

// cause returns AWS's own words, or else the innermost error. The layers between
// hold request IDs and port numbers, which would rewrite a status at every retry,
// and can quote the output of a credential program.
func cause(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorMessage()
	}
	for {
		inner := errors.Unwrap(err)
		if several, ok := err.(interface{ Unwrap() []error }); ok {
			all := several.Unwrap()
			inner = all[len(all)-1]
		}
		if inner == nil {
			return err.Error()
		}
		err = inner
	}
}

// passing reports whether a call failed for no reason of its own, so that the next would too.
func passing(err error) bool {
	reason := explain(err).Reason
	return reason == v1alpha1.ReasonLatticeThrottled || reason == v1alpha1.ReasonLatticeUnavailable
}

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

// The Lattice error codes that get special handling.
const (
	codeAccessDenied = "AccessDeniedException"
	codeConflict     = "ConflictException"
	codeNotFound     = "ResourceNotFoundException"
	codeQuota        = "ServiceQuotaExceededException"
	codeThrottled    = "ThrottlingException"
	codeValidation   = "ValidationException"
)

// errorCode returns the code of a Lattice API error, or "" for any other error.
func errorCode(err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok && !errors.Is(err, errNoCredentials) {
		return apiErr.ErrorCode()
	}
	return ""
}

// problemFor turns a failed call into a problem that says how to fix it.
func problemFor(err error) model.Problem {
	action, status := "a call", 0
	if operation, ok := errors.AsType[*smithy.OperationError](err); ok {
		action = "vpc-lattice:" + operation.Operation()
	}
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	cause := rootCause(err)
	switch {
	case errors.Is(err, errNoRegion):
		return model.Stalled(v1alpha1.ReasonLatticeNoRegion, "%v; set the chart value lattice.region", errNoRegion)
	case errors.Is(err, errNoCredentials):
		return model.Stalled(v1alpha1.ReasonLatticeNoCredentials,
			"the controller has no AWS credentials; give the ServiceAccount %s/patchbay an IAM role: %s",
			v1alpha1.SystemNamespace, cause)
	case errorCode(err) == codeAccessDenied:
		return model.Stalled(v1alpha1.ReasonLatticeAccessDenied,
			"access denied; allow %s in the controller's IAM policy: %s", action, cause)
	case status == http.StatusForbidden:
		return model.Stalled(v1alpha1.ReasonLatticeAccessDenied,
			"access denied to %s; check the controller's AWS credentials: %s", action, cause)
	case errorCode(err) == codeQuota:
		return model.Stalled(v1alpha1.ReasonLatticeQuotaExceeded,
			"%s is over a quota; raise it in AWS Service Quotas: %s", action, cause)
	case errorCode(err) == codeValidation, errorCode(err) == codeNotFound:
		return model.Stalled(v1alpha1.ReasonLatticeRejected, "AWS rejected %s; check the spec: %s", action, cause)
	case errorCode(err) == codeConflict:
		return model.Waiting(v1alpha1.ReasonLatticeRejected,
			"AWS cannot do %s now, and will be asked again: %s", action, cause)
	case errorCode(err) == codeThrottled, status == http.StatusTooManyRequests:
		return model.Waiting(v1alpha1.ReasonLatticeThrottled,
			"AWS throttles %s; if that lasts, lower the chart value lattice.requestsPerSecond", action)
	default:
		return model.Waiting(v1alpha1.ReasonLatticeUnavailable, "%s failed, and will be tried again: %s", action, cause)
	}
}

// rootCause returns AWS's error message, or else the innermost error's. The wrapping errors are left out for two
// reasons: their request IDs and port numbers would change the status at every retry, and they can quote the output
// of a credential program.
func rootCause(err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return apiErr.ErrorMessage()
	}
	for {
		inner := errors.Unwrap(err)
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			all := joined.Unwrap()
			inner = all[len(all)-1]
		}
		if inner == nil {
			return err.Error()
		}
		err = inner
	}
}

// isTransient reports whether a call failed because AWS is throttling or unavailable. The request itself was fine,
// and other calls would probably fail now too.
func isTransient(err error) bool {
	reason := problemFor(err).Reason
	return reason == v1alpha1.ReasonLatticeThrottled || reason == v1alpha1.ReasonLatticeUnavailable
}

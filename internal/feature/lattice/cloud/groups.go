package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/internal/feature/lattice/derive"
)

// pageSize is the maximum number of items that AWS lists, registers or deregisters in one call.
const pageSize = 100

// listGroups returns the ARN of every group in the account and region, by name.
func (c *Client) listGroups(ctx context.Context) (map[string]string, error) {
	arns := map[string]string{}
	pages := vpclattice.NewListTargetGroupsPaginator(c.api,
		&vpclattice.ListTargetGroupsInput{MaxResults: aws.Int32(pageSize)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			arns[aws.ToString(item.Name)] = aws.ToString(item.Arn)
		}
	}
	return arns, nil
}

// getGroup returns a group with its tags, or nil if there is none.
func (c *Client) getGroup(ctx context.Context, arn string) (*derive.Group, error) {
	got, err := c.api.GetTargetGroup(ctx, &vpclattice.GetTargetGroupInput{TargetGroupIdentifier: &arn})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	tags, err := c.api.ListTagsForResource(ctx, &vpclattice.ListTagsForResourceInput{ResourceArn: &arn})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	group := &derive.Group{
		Name: aws.ToString(got.Name), Type: string(got.Type), IPFamily: corev1.IPv4Protocol, Tags: tags.Tags,
		ARN: arn, State: derive.GroupState(got.Status), Failure: aws.ToString(got.FailureMessage), Services: got.ServiceArns,
	}
	if config := got.Config; config != nil {
		group.VPCID, group.Port = aws.ToString(config.VpcIdentifier), aws.ToInt32(config.Port)
		group.Protocol, group.ProtocolVersion = string(config.Protocol), string(config.ProtocolVersion)
		group.HealthCheck = decodeHealthCheck(config.HealthCheck)
		if config.IpAddressType == types.IpAddressTypeIpv6 {
			group.IPFamily = corev1.IPv6Protocol
		}
	}
	return group, nil
}

func (c *Client) createGroup(ctx context.Context, group derive.Group, token string) (string, error) {
	family := types.IpAddressTypeIpv4
	if group.IPFamily == corev1.IPv6Protocol {
		family = types.IpAddressTypeIpv6
	}
	created, err := c.api.CreateTargetGroup(ctx, &vpclattice.CreateTargetGroupInput{
		Name: &group.Name, Type: types.TargetGroupTypeIp, ClientToken: &token, Tags: group.Tags,
		Config: &types.TargetGroupConfig{
			VpcIdentifier: &group.VPCID, IpAddressType: family, Port: &group.Port,
			Protocol:        types.TargetGroupProtocol(group.Protocol),
			ProtocolVersion: types.TargetGroupProtocolVersion(group.ProtocolVersion),
			HealthCheck:     encodeHealthCheck(group.HealthCheck),
		},
	})
	if err != nil {
		return "", err
	}
	log.FromContext(ctx).Info("created a target group", "arn", aws.ToString(created.Arn))
	return aws.ToString(created.Arn), nil
}

func (c *Client) deleteGroup(ctx context.Context, arn string) error {
	_, err := c.api.DeleteTargetGroup(ctx, &vpclattice.DeleteTargetGroupInput{TargetGroupIdentifier: &arn})
	if err == nil {
		log.FromContext(ctx).Info("deleted a target group", "arn", arn)
	}
	return ignoreNotFound(err)
}

func (c *Client) updateHealthCheck(ctx context.Context, arn string, want derive.HealthCheck) error {
	check := encodeHealthCheck(want)
	if want.Enabled {
		// Always send the port, because AWS keeps the old one if it is omitted. 0 means the target's own port.
		check.Port = &want.Port
	}
	_, err := c.api.UpdateTargetGroup(ctx, &vpclattice.UpdateTargetGroupInput{
		TargetGroupIdentifier: &arn, HealthCheck: check,
	})
	return err
}

// updateTags removes tags before it adds any, to stay within AWS's limit on their number.
func (c *Client) updateTags(ctx context.Context, have *derive.Group, want map[string]string, previouslySet []string) error {
	set, remove := derive.DiffTags(want, have.Tags, previouslySet)
	if len(remove) > 0 {
		_, err := c.api.UntagResource(ctx, &vpclattice.UntagResourceInput{ResourceArn: &have.ARN, TagKeys: remove})
		if err != nil {
			return err
		}
	}
	if len(set) == 0 {
		return nil
	}
	_, err := c.api.TagResource(ctx, &vpclattice.TagResourceInput{ResourceArn: &have.ARN, Tags: set})
	return err
}

func encodeHealthCheck(check derive.HealthCheck) *types.HealthCheckConfig {
	if !check.Enabled {
		return &types.HealthCheckConfig{Enabled: aws.Bool(false)}
	}
	encoded := &types.HealthCheckConfig{
		Enabled: aws.Bool(true), Protocol: types.TargetGroupProtocol(check.Protocol),
		ProtocolVersion: types.HealthCheckProtocolVersion(check.ProtocolVersion),
		Path:            &check.Path, Matcher: &types.MatcherMemberHttpCode{Value: check.StatusCodes},
		HealthCheckIntervalSeconds: &check.Interval, HealthCheckTimeoutSeconds: &check.Timeout,
		HealthyThresholdCount: &check.Healthy, UnhealthyThresholdCount: &check.Unhealthy,
	}
	if check.Port != 0 {
		encoded.Port = &check.Port
	}
	return encoded
}

func decodeHealthCheck(check *types.HealthCheckConfig) derive.HealthCheck {
	if check == nil {
		return derive.HealthCheck{}
	}
	decoded := derive.HealthCheck{
		Enabled: aws.ToBool(check.Enabled), Protocol: string(check.Protocol), ProtocolVersion: string(check.ProtocolVersion),
		Path: aws.ToString(check.Path), Port: aws.ToInt32(check.Port),
		Interval: aws.ToInt32(check.HealthCheckIntervalSeconds), Timeout: aws.ToInt32(check.HealthCheckTimeoutSeconds),
		Healthy: aws.ToInt32(check.HealthyThresholdCount), Unhealthy: aws.ToInt32(check.UnhealthyThresholdCount),
	}
	if matcher, ok := check.Matcher.(*types.MatcherMemberHttpCode); ok {
		decoded.StatusCodes = matcher.Value
	}
	return decoded.WithDefaults()
}

func ignoreNotFound(err error) error {
	if errorCode(err) == codeNotFound {
		return nil
	}
	return err
}

"""Production traces: received, taken in, sampled, scored, watched for drift and alerted on."""

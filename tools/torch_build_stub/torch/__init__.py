"""A build-time substitute for torch, which tools/setup-env.sh shows only to fairseq's setup.py."""

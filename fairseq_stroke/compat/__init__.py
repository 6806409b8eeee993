"""Every patch to fairseq, each with its reason. Importing a module here changes nothing."""

"""Who descends from whom, and how closely that relates them. It serves pedigrees in a model and in the data alike."""

"""Strategy-Mediated Self-Refinement: moving what SocialAgent does into one model, with no stronger teacher."""

# Makes %agent available in every IPython of this environment, without %load_ext.
__import__("IPython").get_ipython().extension_manager.load_extension("jupyter_agent")

recording_sources = files()
recording_dependencies = []

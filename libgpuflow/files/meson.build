file_dependencies = []

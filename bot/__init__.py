"""dagflow: code review in which every finding is verified and every file is accounted for."""

from tests.dialects.ours import folder as folder
